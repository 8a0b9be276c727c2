"""HTTP/1.1 over kept connections, blocking and on asyncio. It knows no proxies or redirects."""

import asyncio
import collections
import contextlib
import functools
import http.client
import socket
import ssl
import sys
import urllib.parse
from collections.abc import AsyncGenerator, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

_T = TypeVar("_T")

_CONNECT_SECONDS = 10

# What a broken or silent connection raises.
FAULTS = (OSError, EOFError, http.client.HTTPException)


@dataclass(frozen=True)
class Address:
    tls: bool
    host: str
    port: int
    prefix: str

    @classmethod
    def parse(cls, url: str) -> "Address":
        # The message leaves the URL out, since a token may be in it.
        problem = ValueError("url must look like http://HOST:PORT, with no query or credentials")
        try:
            parts = urllib.parse.urlsplit(url)
            port = parts.port
        except ValueError:
            raise problem from None
        tls = parts.scheme == "https"
        if not (tls or parts.scheme == "http") or not parts.hostname:
            raise problem
        if parts.query or "@" in parts.netloc or " " in url or not url.isascii():
            raise problem
        return cls(tls, parts.hostname, port or (443 if tls else 80), parts.path.rstrip("/"))

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self.authority}{self.prefix}"


@dataclass(frozen=True, repr=False)
class Request:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    timeout: float | None

    def head(self, address: Address) -> bytes:
        lines = [
            f"{self.method} {address.prefix}{self.path} HTTP/1.1",
            f"Host: {address.authority}",
            f"Content-Length: {len(self.body)}",
            *(f"{name}: {value}" for name, value in self.headers.items()),
        ]
        return ("\r\n".join(lines) + "\r\n\r\n").encode("ascii")


@dataclass(frozen=True)
class Reply:
    status: int
    retry_after: str
    body: bytes


@functools.cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _watch(sock: socket.socket) -> None:
    """Makes a peer that has vanished an error within two minutes, however slow the scoring."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in (("TCP_KEEPIDLE", 30), ("TCP_KEEPINTVL", 10), ("TCP_KEEPCNT", 6)):
        if hasattr(socket, name):
            with contextlib.suppress(OSError):
                sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _hang_up(sock: socket.socket | None) -> None:
    """Closing alone would not tell the server while a forked child has the socket too."""
    if sock is not None:
        with contextlib.suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)


class Pool:
    """Blocking connections, for any number of threads."""

    def __init__(self) -> None:
        self._idle: dict[Address, list[socket.socket]] = collections.defaultdict(list)

    def send(self, address: Address, request: Request) -> Reply:
        try:
            sock = self._idle[address].pop()
        except IndexError:
            sock = self._connect(address)
        try:
            reply, reusable = self._exchange(sock, address, request)
        except BaseException:
            _hang_up(sock)
            sock.close()
            # Its idle siblings are probably dead too.
            self.close()
            raise
        if reusable:
            self._idle[address].append(sock)
        else:
            sock.close()
        return reply

    def close(self) -> None:
        idle, self._idle = self._idle, collections.defaultdict(list)
        for socks in list(idle.values()):
            for sock in socks:
                sock.close()

    @staticmethod
    def _connect(address: Address) -> socket.socket:
        sock = socket.create_connection((address.host, address.port), _CONNECT_SECONDS)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        _watch(sock)
        return _tls().wrap_socket(sock, server_hostname=address.host) if address.tls else sock

    @staticmethod
    def _exchange(sock: socket.socket, address: Address, request: Request) -> tuple[Reply, bool]:
        sock.settimeout(request.timeout)
        sent = False
        # A server may refuse a large request, and hang up, before it has all been sent.
        with contextlib.suppress(ConnectionError):
            sock.sendall(request.head(address) + request.body)
            sent = True
        with http.client.HTTPResponse(sock, method=request.method) as response:
            response.begin()
            reply = Reply(response.status, response.getheader("Retry-After", ""), response.read())
            return reply, sent and not response.will_close


_Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class AsyncPool:
    """The connections of one event loop. Calls beyond `limit` wait for a free one."""

    def __init__(self, limit: int | None) -> None:
        self._slots = asyncio.Semaphore(limit or _default_limit())
        self._idle: dict[Address, list[_Stream]] = collections.defaultdict(list)
        self._closer: AsyncGenerator[None, None] | None = None

    async def send(self, address: Address, request: Request) -> Reply:
        if self._closer is None:
            self._closer = self._close_with_loop()
            await anext(self._closer)
        async with self._slots:
            stream = await self._connect(address)
            try:
                reply, reusable = await _within(
                    self._exchange(stream, address, request), request.timeout
                )
            except BaseException:
                _hang_up(stream[1].get_extra_info("socket"))
                stream[1].transport.abort()
                raise
            if reusable:
                self._idle[address].append(stream)
            else:
                stream[1].transport.abort()
            return reply

    def close(self) -> None:
        """Must be called on the pool's own loop."""
        for streams in self._idle.values():
            while streams:
                streams.pop()[1].transport.abort()

    async def _close_with_loop(self) -> AsyncGenerator[None, None]:
        # Finalising its generators is the only notice that a loop gives of its end.
        try:
            yield
        finally:
            self.close()

    async def _connect(self, address: Address) -> _Stream:
        idle = self._idle[address]
        while idle:
            reader, writer = idle.pop()
            if not (reader.at_eof() or writer.is_closing()):
                return reader, writer
            writer.transport.abort()
        reader, writer = await _within(
            asyncio.open_connection(
                address.host, address.port, ssl=_tls() if address.tls else None
            ),
            _CONNECT_SECONDS,
        )
        _watch(writer.get_extra_info("socket"))
        return reader, writer

    @staticmethod
    async def _exchange(stream: _Stream, address: Address, request: Request) -> tuple[Reply, bool]:
        reader, writer = stream
        # With no drain, a refusal is read even while the request is still going out.
        writer.write(request.head(address) + request.body)
        try:
            reply, reusable = await _read_reply(reader)
        except (ValueError, asyncio.LimitOverrunError):
            raise http.client.HTTPException("the reply is not HTTP") from None
        return reply, reusable and writer.transport.get_write_buffer_size() == 0


async def _within(work: Coroutine[Any, Any, _T], seconds: float | None) -> _T:
    """Before Python 3.12, asyncio.wait_for loses a cancellation that comes as the work ends."""
    if seconds is None:
        return await work
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([task], timeout=seconds)
    finally:
        unfinished = task.cancel()
    if unfinished:
        raise TimeoutError("timed out")
    return task.result()


async def _read_reply(reader: asyncio.StreamReader) -> tuple[Reply, bool]:
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").lower().split("\r\n")
    version, status, *_ = first.split()
    headers = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    reusable = version == "http/1.1" and "close" not in headers.get("connection", "")
    if "chunked" in headers.get("transfer-encoding", ""):
        chunks = []
        while size := int((await reader.readuntil(b"\r\n")).split(b";")[0], 16):
            chunks.append(await reader.readexactly(size))
            await reader.readexactly(2)
        while await reader.readuntil(b"\r\n") != b"\r\n":
            pass
        body = b"".join(chunks)
    elif "content-length" in headers:
        body = await reader.readexactly(int(headers["content-length"]))
    else:
        body, reusable = await reader.read(), False
    return Reply(int(status), headers.get("retry-after", ""), body), reusable


def _default_limit() -> int:
    """As many as a server admits by default, but at most half the files a process may open."""
    limit = 4096
    if sys.platform != "win32":
        import resource

        files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        if files > 0:
            limit = min(limit, files // 2)
    return limit
