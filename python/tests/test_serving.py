"""The small JSON server, on a loopback port of its own."""

import contextlib
import http.client
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from assay_rl._serving import BadRequest, JSONServer

JSON = {"Content-Type": "application/json"}


def double(request):
    if "x" not in request:
        raise BadRequest("send x")
    return {"y": 2 * request["x"]}


@pytest.fixture(scope="module")
def server():
    with JSONServer({"/double": double}, max_body=100) as running:
        yield running


def ask(server, body, path="/double", method="POST", headers=JSON):
    with contextlib.closing(http.client.HTTPConnection(*server.server_address, timeout=10)) as to:
        to.request(method, path, body, headers)
        response = to.getresponse()
        return response.status, json.load(response)


def test_it_answers_on_loopback_up_to_the_limit(server):
    assert server.url == f"http://127.0.0.1:{server.server_address[1]}"
    assert server.server_address[0] == "127.0.0.1"
    assert ask(server, b'{"x": 2}'.ljust(100)) == (200, {"y": 4})
    assert ask(server, b'\xef\xbb\xbf{"x": 2}\r\n') == (200, {"y": 4})


@pytest.mark.parametrize(
    ("sent", "status", "message"),
    [
        ({"body": b"{}"}, 400, "send x"),
        ({"body": b"{"}, 400, "not JSON"),
        ({"body": b"\xff"}, 400, "not JSON"),
        ({"body": b"[]"}, 400, "JSON object"),
        ({"body": b"{}", "path": "/triple"}, 404, "POST to /double"),
        ({"body": None, "path": "/v1/models", "method": "GET"}, 404, "POST to /double"),
        ({"body": None, "method": "GET"}, 405, "POST to /double"),
        ({"body": iter([b"{}"])}, 411, "Content-Length"),
        ({"body": b" " * 101}, 413, "100 bytes"),
        ({"body": b" " * (8 << 20)}, 413, "100 bytes"),  # More than the socket's buffers hold.
        ({"body": b"{}", "headers": {"Content-Type": "text/plain"}}, 415, "application/json"),
        ({"body": b'{"x": null}'}, 500, "TypeError"),
        ({"body": b'{"x": 1e308}'}, 500, "not JSON compliant"),  # Infinity is no score.
    ],
)
def test_a_failure_says_why_and_the_server_goes_on(server, sent, status, message):
    got, reply = ask(server, **sent)
    assert got == status
    assert message in reply["error"]["message"]
    assert ask(server, b'{"x": 1}') == (200, {"y": 2})


def test_routes_take_turns():
    inside = []

    def count(request):
        inside.append(request)
        time.sleep(0.01)
        seen = len(inside)
        inside.pop()
        return seen

    with JSONServer({"/double": count}) as server, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: ask(server, b"{}"), range(8))) == [(200, 1)] * 8


def test_a_port_in_use_is_named(server):
    port = server.server_address[1]
    with pytest.raises(OSError, match=f"{port}.*try another port"):
        JSONServer({}, port=port)
