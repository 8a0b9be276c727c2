"""A small server of JSON routes, to put a PyTorch model behind a protocol that assay speaks.

    with JSONServer({"/classify": classify}) as server:
        print(server.url)

It is for trials on one machine: it has no TLS, no token and no batching.
"""

import contextlib
import json
import logging
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

Route = Callable[[dict[str, Any]], object]

_LINGER_SECONDS = 2.0


class BadRequest(ValueError):
    """A route raises this to answer 400, with a message that says what to send instead."""


class JSONServer(socketserver.ThreadingTCPServer):
    """Answers a POST of a JSON object with the JSON of what that path's route returns.

    It listens once it is made, on a free port unless one is given. Call `serve_forever`, or
    enter it to serve in the background. Routes run one at a time, so they may share a model.
    Every failure has the body {"error": {"message": ...}}.
    """

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(
        self,
        routes: Mapping[str, Route],
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        max_body: int = 8 << 20,
    ) -> None:
        self.routes, self.max_body, self.turn = dict(routes), max_body, threading.Lock()
        try:
            super().__init__((host, port), _Handler)
        except (OSError, OverflowError) as error:
            raise OSError(f"cannot listen on {host}:{port}: {error}; try another port") from error
        self.url = f"http://{host}:{self.server_address[1]}"

    def __enter__(self) -> "JSONServer":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: JSONServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # The client has left.
            super().handle()

    def do_GET(self) -> None:
        known = self.path in self.server.routes
        self._misdirected(HTTPStatus.METHOD_NOT_ALLOWED if known else HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        size, limit = self.headers.get("Content-Length", ""), self.server.max_body
        if self.path not in self.server.routes:
            self._misdirected(HTTPStatus.NOT_FOUND)
        elif self.headers.get_content_type() != "application/json":
            # A web page cannot send this type to another origin unasked.
            self.send_error(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "set Content-Type: application/json")
        elif not size.isdecimal() or "Transfer-Encoding" in self.headers:
            self.send_error(HTTPStatus.LENGTH_REQUIRED, "send the body with a Content-Length")
        elif len(size) > 20 or int(size) > limit:
            self.send_error(413, f"the body is over the limit of {limit} bytes; send less at once")
        else:
            self._answer(self.server.routes[self.path], self.rfile.read(int(size)))

    def _answer(self, route: Route, body: bytes) -> None:
        try:
            request = _parse(body)
            with self.server.turn:
                reply = json.dumps(route(request), allow_nan=False)
        except BadRequest as error:
            self.send_error(HTTPStatus.BAD_REQUEST, str(error))
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", self.path)
            self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR, f"{type(error).__name__}: {error}")
        else:
            self._send(HTTPStatus.OK, reply)

    def _misdirected(self, status: int) -> None:
        self.send_error(status, f"this server takes only a POST to {', '.join(self.server.routes)}")

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        self.close_connection = True
        self._send(code, json.dumps({"error": {"message": message or HTTPStatus(code).phrase}}))
        # Closing on an unread body would reset the connection before the client saw why.
        deadline = time.monotonic() + _LINGER_SECONDS
        with contextlib.suppress(OSError):
            self.connection.shutdown(socket.SHUT_WR)
            self.connection.settimeout(_LINGER_SECONDS)
            while self.connection.recv(1 << 16) and time.monotonic() < deadline:
                pass

    def _send(self, status: int, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps quiet: a training run makes millions of requests."""


def _parse(body: bytes) -> dict[str, Any]:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"the body is not JSON: {error}") from error
    if not isinstance(request, dict):
        raise BadRequest("the body must be a JSON object")
    return request
