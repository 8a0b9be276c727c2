"""The client: what to ask, whom to ask, and when to ask again."""

import asyncio
import contextlib
import json
import logging
import math
import os
import random
import secrets
import ssl
import tempfile
import threading
import time
import urllib.parse
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from assay_rl._http import FAULTS, Address, AsyncPool, Pool, Reply, Request
from assay_rl._json import encode, plain
from assay_rl._server import Server
from assay_rl._types import AssayError, Recipe, Result, Reward

_Group = Mapping[str, Any]

_RETRIED = (429, 502, 503, 504)
# Rule rewards finish after the deadline, and a large reply takes time to send.
_SECONDS_PAST_DEADLINE = 120

_log = logging.getLogger("assay_rl")
# The global generator is the trainer's: drawing from it would change a seeded run.
_random = random.SystemRandom()


class Assay:
    """Scores rollouts, on a private server (`recipe`) or on a shared one (`url`).

    Nothing starts until first use. Threads and event loops may share an Assay. A pickled or
    forked copy has its own connections, and starts its own private server.

    Args:
        recipe: A recipe's file, a built-in recipe's name, or the recipe itself.
        url: A running server's URL, or its replicas' URLs.
        token: The server's token. For `url` it defaults to $ASSAY_TOKEN; a private server's is
            random.
        run: The name to record calls under. A recipe with adaptive weights needs one.
        store: The private server's store: a path, a postgres:// URL, or "none".
        deadline: Seconds after which a call returns, with what is not yet scored missing.
        patience: Seconds for which a call is retried, from its first failure.
        connections: The most connections that one event loop opens.
        serve_flags: More flags for the private server, as in ["--max-responses=4096"].
    """

    def __init__(
        self,
        recipe: str | os.PathLike[str] | Mapping[str, Any] | None = None,
        *,
        url: str | Sequence[str] | None = None,
        token: str | None = None,
        run: str | None = None,
        store: str | os.PathLike[str] | None = None,
        deadline: float | None = None,
        patience: float = 120,
        connections: int | None = None,
        serve_flags: Sequence[str] = (),
    ) -> None:
        if (recipe is None) == (url is None):
            raise ValueError("give either recipe, to start a server, or url, to join one")
        if url is not None and (store is not None or serve_flags):
            raise ValueError("store and serve_flags are for a private server, so not for url")
        if isinstance(serve_flags, str):
            raise TypeError('serve_flags is a list, as in ["--max-responses=4096"]')
        if deadline is not None and not 0 < deadline < math.inf:
            raise ValueError(f"deadline is {deadline}, but must be a number of seconds above 0")
        if not patience >= 0:
            raise ValueError(f"patience is {patience}, but must be 0 seconds or more")
        if connections is not None and connections < 1:
            raise ValueError(f"connections is {connections}, but must be 1 or more")
        urls = [url] if isinstance(url, str) else list(url or ())
        if recipe is None and not urls:
            raise ValueError("url is an empty list")
        flags = [] if store is None else [f"--store={os.fspath(store)}"]
        if deadline is not None:
            flags.append(f"--deadline={deadline:f}s")
        self._settings = _Settings(
            recipe=_pin(recipe),
            addresses=tuple(Address.parse(each) for each in urls),
            token=token,
            run=run,
            deadline=deadline,
            patience=patience,
            connections=connections,
            flags=(*flags, *serve_flags),
        )
        self._attach()

    def score(
        self, groups: Iterable[_Group], *, step: int | None = None, run: str | None = None
    ) -> list[Result]:
        """Gives a result for each group, in order. Whitening spans the call.

        A group that the server cannot read gets a result with `error`, and the rest go on.
        """
        return _results(self._call("/v1/score", self._body(_batch(groups), step, run)))

    def advantages(
        self,
        groups: Iterable[_Group],
        *,
        step: int | None = None,
        run: str | None = None,
        record: bool = True,
    ) -> list[Result]:
        """Like `score`, but by arithmetic alone, from each response's `rewards` and `tokens`.

        Without `record`, nothing is stored and no adaptive weight moves.
        """
        return _results(self._call("/v1/advantages", self._body(_batch(groups, record), step, run)))

    def reward(
        self,
        group: _Group,
        *,
        on_missing: float | None = None,
        on_failed_gate: float | None = None,
        step: int | None = None,
        run: str | None = None,
    ) -> Reward:
        """Gives the weighted sum for a group of one response.

        A missing score raises, unless `on_missing` gives the reward to use then. A rollout that
        fails a gate gets `on_failed_gate`, by default 0.
        """
        path = _reward_path(on_missing, on_failed_gate)
        return cast(Reward, self._call(path, self._body({"group": group}, step, run)))

    def describe(self) -> Recipe:
        """Gives the recipe's rewards and estimator."""
        return cast(Recipe, self._call("/v1/recipe", b""))

    async def ascore(
        self, groups: Iterable[_Group], *, step: int | None = None, run: str | None = None
    ) -> list[Result]:
        """`score` on asyncio. Cancelling it cancels the server's work."""
        return _results(await self._acall("/v1/score", self._body(_batch(groups), step, run)))

    async def aadvantages(
        self,
        groups: Iterable[_Group],
        *,
        step: int | None = None,
        run: str | None = None,
        record: bool = True,
    ) -> list[Result]:
        """`advantages` on asyncio."""
        body = self._body(_batch(groups, record), step, run)
        return _results(await self._acall("/v1/advantages", body))

    async def areward(
        self,
        group: _Group,
        *,
        on_missing: float | None = None,
        on_failed_gate: float | None = None,
        step: int | None = None,
        run: str | None = None,
    ) -> Reward:
        """`reward` on asyncio."""
        path = _reward_path(on_missing, on_failed_gate)
        return cast(Reward, await self._acall(path, self._body({"group": group}, step, run)))

    @property
    def url(self) -> str:
        """The first server's URL. Asking for a private server's starts it."""
        return str(self._session.start()[0])

    def close(self) -> None:
        """Closes the connections and stops the private server. A later call starts afresh."""
        self._session.close()

    def __enter__(self) -> "Assay":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> "Assay":
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)

    def __repr__(self) -> str:
        recipe = self._settings.recipe
        if recipe is None:
            return f"Assay(url={[str(each) for each in self._settings.addresses]})"
        return f"Assay({recipe!r})" if isinstance(recipe, str) else "Assay({…})"

    def __getstate__(self) -> "_Settings":
        return self._settings

    def __setstate__(self, settings: "_Settings") -> None:
        self._settings = settings
        self._attach()

    def _attach(self) -> None:
        self._session = _Session(self._settings)
        weakref.finalize(self, self._session.close)

    def _body(self, content: dict[str, Any], step: int | None, run: str | None) -> bytes:
        options = {
            "step": step,
            "run": run or self._settings.run,
            "deadline": self._settings.deadline,
        }
        return encode(content | {key: value for key, value in options.items() if value is not None})

    def _call(self, path: str, body: bytes) -> Any:
        session = self._session
        call = _Call(session, path, body)
        while True:
            address = call.choose(session.start())
            try:
                outcome: Reply | Exception = session.pool.send(address, call.request)
            except FAULTS as fault:
                outcome = fault
            if isinstance(outcome, Reply) and outcome.status == 200:
                return call.decode(outcome)
            time.sleep(call.pause_after(outcome))

    async def _acall(self, path: str, body: bytes) -> Any:
        session = self._session
        call = _Call(session, path, body)
        while True:
            address = call.choose(await session.astart())
            try:
                outcome: Reply | Exception = await session.async_pool().send(address, call.request)
            except FAULTS as fault:
                outcome = fault
            if isinstance(outcome, Reply) and outcome.status == 200:
                return call.decode(outcome)
            await asyncio.sleep(call.pause_after(outcome))


@dataclass(frozen=True, repr=False)
class _Settings:
    """All that a pickled Assay holds."""

    recipe: str | dict[str, Any] | None
    addresses: tuple[Address, ...]
    token: str | None
    run: str | None
    deadline: float | None
    patience: float
    connections: int | None
    flags: tuple[str, ...]


class _Session:
    """What belongs to one process: its connections and its private server."""

    def __init__(self, settings: _Settings) -> None:
        self.settings = settings
        self.pool = Pool()
        # When each server last failed, so that calls prefer the others for a while.
        self.failed_at: dict[Address, float] = {}
        self.closings = 0
        self.warned_at = -math.inf
        self._private_token = secrets.token_urlsafe(32)
        self._lock = threading.RLock()
        self._server: Server | None = None
        self._private: tuple[Address, ...] = ()
        self._async_pools: dict[asyncio.AbstractEventLoop, AsyncPool] = {}
        self._starting: dict[asyncio.AbstractEventLoop, asyncio.Future[tuple[Address, ...]]] = {}
        _sessions.add(self)

    def token(self) -> str:
        shared = self.settings.recipe is None
        default = os.environ.get("ASSAY_TOKEN", "") if shared else self._private_token
        token = (self.settings.token or default).strip()
        if not (token.isascii() and token.isprintable()):
            raise ValueError("the token must be printable ASCII")
        return token

    def start(self) -> tuple[Address, ...]:
        """Gives the servers to ask. A private one that is not running is started."""
        if ready := self._ready():
            return ready
        with self._lock:
            if ready := self._ready():
                return ready
            self._stop_server()
            assert self.settings.recipe is not None
            with _recipe_file(self.settings.recipe) as recipe:
                self._server = Server([f"--recipe={recipe}", *self.settings.flags], self.token())
                try:
                    self._private = (Address.parse(self._server.wait_until_ready()),)
                except BaseException:
                    self._stop_server()
                    raise
            return self._private

    async def astart(self) -> tuple[Address, ...]:
        """Calls that arrive together share one start, and so one failure."""
        if ready := self._ready():
            return ready
        loop = asyncio.get_running_loop()
        if loop not in self._starting:
            self._starting[loop] = loop.run_in_executor(None, self.start)
            self._starting[loop].add_done_callback(lambda _: self._starting.pop(loop, None))
        return await asyncio.shield(self._starting[loop])

    def async_pool(self) -> AsyncPool:
        loop = asyncio.get_running_loop()
        pool = self._async_pools.get(loop)
        if pool is None:
            for other in list(self._async_pools):
                if other.is_closed():
                    self._async_pools.pop(other, None)
            pool = self._async_pools[loop] = AsyncPool(self.settings.connections)
        return pool

    def close(self) -> None:
        self.closings += 1
        self.pool.close()
        for loop, pool in list(self._async_pools.items()):
            with contextlib.suppress(RuntimeError):  # The loop has ended, and closed its pool.
                loop.call_soon_threadsafe(pool.close)
        with self._lock:
            self._stop_server()

    def after_fork(self) -> None:
        # Even collecting an asyncio connection would take it off the parent's loop, whose
        # epoll set the child shares.
        _inherited.extend(self._async_pools.values())
        self._async_pools, self._starting = {}, {}
        self._lock = threading.RLock()
        self.close()

    def _ready(self) -> tuple[Address, ...]:
        server = self._server
        return self._private if server and server.running() else self.settings.addresses

    def _stop_server(self) -> None:
        server, self._server, self._private = self._server, None, ()
        if server is not None:
            server.stop()


_sessions: weakref.WeakSet[_Session] = weakref.WeakSet()
_inherited: list[AsyncPool] = []


def _after_fork() -> None:
    for session in list(_sessions):
        session.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class _Call:
    """One request through all its attempts. It does no I/O, so sync and async share it."""

    def __init__(self, session: _Session, path: str, body: bytes) -> None:
        self._session = session
        self._closings = session.closings
        self._token = session.token()
        self._failures = 0
        self._give_up_at: float | None = None
        self._tried_at = 0.0
        self._reprieves = 3  # times that patience starts afresh after an attempt that ran long
        headers = {"Content-Type": "application/json", "Idempotency-Key": secrets.token_hex(16)}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        deadline = session.settings.deadline
        timeout = None if deadline is None else deadline + _SECONDS_PAST_DEADLINE
        self.request = Request("POST" if body else "GET", path, headers, body, timeout)

    def choose(self, addresses: Sequence[Address]) -> Address:
        """Picks any server that has not failed lately, or else the one that failed longest ago."""
        self._tried_at = time.monotonic()
        lately = self._tried_at - 10
        failed_at = self._session.failed_at
        self._address = min(
            addresses, key=lambda each: (max(failed_at.get(each, lately), lately), _random.random())
        )
        return self._address

    def decode(self, reply: Reply) -> Any:
        with contextlib.suppress(ValueError):
            if isinstance(value := json.loads(reply.body), dict):
                return value
        raise AssayError(f"{self._address} did not answer with a JSON object: is it assay?", 200)

    def pause_after(self, outcome: Reply | Exception) -> float:
        """Gives the seconds to wait before the next attempt, or raises if there is to be none."""
        session, now = self._session, time.monotonic()
        error = self._error(outcome)
        if error.status not in (None, *_RETRIED) or isinstance(
            outcome, ssl.SSLCertVerificationError
        ):
            raise error
        if session.closings != self._closings:
            raise AssayError(f"the client was closed during the call: {error}", error.status)

        session.failed_at[self._address] = now
        self._failures += 1
        if self._give_up_at is None:
            self._give_up_at = now + session.settings.patience
        elif now - self._tried_at > session.settings.patience / 2 and self._reprieves:
            self._reprieves -= 1
            self._give_up_at = now + session.settings.patience
        if now >= self._give_up_at:
            raise AssayError(f"{error} (gave up after attempt {self._failures})", error.status)

        # Every replica is tried before any wait.
        rounds, within_round = divmod(self._failures, len(session.settings.addresses) or 1)
        if within_round:
            return 0
        pause = min(0.025 * 2.0 ** min(rounds, 10), 4)
        if isinstance(outcome, Reply) and outcome.retry_after.isdecimal():
            pause = max(pause, float(outcome.retry_after))
        if rounds > 2 and now - session.warned_at > 30:
            session.warned_at = now
            _log.warning("%s; retrying for up to %.0f s", error, self._give_up_at - now)
        return min(pause * _random.uniform(1, 1.5), self._give_up_at - now)

    def _error(self, outcome: Reply | Exception) -> AssayError:
        if isinstance(outcome, Exception):
            status, said = None, f"did not answer: {str(outcome) or type(outcome).__name__}"
        else:
            try:
                detail = str(json.loads(outcome.body)["error"])
            except (ValueError, LookupError, TypeError):
                detail = outcome.body.decode(errors="replace").strip()
            status, said = outcome.status, f"answered {outcome.status}: {detail}"
        if self._token:
            said = said.replace(self._token, "[token]")
        return AssayError(f"{self._address} {said[:2000]}", status)


def _pin(
    recipe: str | os.PathLike[str] | Mapping[str, Any] | None,
) -> str | dict[str, Any] | None:
    """Keeps a recipe's meaning if the directory, or the mapping, changes before first use."""
    if recipe is None:
        return None
    if isinstance(recipe, Mapping):
        return dict(plain(recipe, "recipe"))
    return str(Path(recipe).absolute()) if Path(recipe).is_file() else os.fspath(recipe)


@contextlib.contextmanager
def _recipe_file(recipe: str | dict[str, Any]) -> Iterator[str]:
    if isinstance(recipe, str):
        yield recipe
        return
    # Paths in a recipe are relative to its file, and a mapping's should be to this directory.
    here = Path.cwd() if os.access(".", os.W_OK) else None
    descriptor, name = tempfile.mkstemp(prefix=".assay-recipe-", suffix=".json", dir=here)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            json.dump(recipe, file, indent=2, ensure_ascii=False)
        yield name
    finally:
        Path(name).unlink(missing_ok=True)


def _batch(groups: Iterable[_Group], record: bool = True) -> dict[str, Any]:
    if isinstance(groups, Mapping | str):
        raise TypeError("groups is a list of groups: put a single one in brackets")
    return {"groups": list(groups)} | ({} if record else {"record": False})


def _results(reply: dict[str, Any]) -> list[Result]:
    if not isinstance(groups := reply.get("groups"), list):
        raise AssayError("the reply has no list of groups: is the server assay?", 200)
    return groups


def _reward_path(on_missing: float | None, on_failed_gate: float | None) -> str:
    options = {"on_missing": on_missing, "on_failed_gate": on_failed_gate}
    query = urllib.parse.urlencode(
        {key: float(value) for key, value in options.items() if value is not None}
    )
    return f"/v1/reward?{query}" if query else "/v1/reward"
