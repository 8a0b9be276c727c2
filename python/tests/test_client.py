"""The client, against a private server and against a scripted one."""

import asyncio
import contextlib
import http.server
import json
import os
import pickle
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from assay_rl import Assay, AssayError
from assay_rl.trainers import _shared

RECIPE = {"rewards": {"correct": {"type": "math"}}}
GROUP = {"reference": "4", "responses": ["4", "5"]}
ONE = {"reference": "4", "responses": ["4"]}
OK = (200, {}, {"groups": []})


def rewards(results):
    return [rollout["reward"] for rollout in _shared.rollouts_of(results)]


def listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(url.rsplit(":", 1)[1]))) == 0


def eventually(condition):
    give_up = time.monotonic() + 15
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


@pytest.fixture(params=["sync", "async"])
def score(request):
    if request.param == "sync":
        return lambda assay, groups: assay.score(groups)
    return lambda assay, groups: asyncio.run(assay.ascore(groups))


@pytest.fixture
def scripted():
    """Starts servers that give each reply in turn, and then the last one. None hangs up."""
    with contextlib.ExitStack() as stack:

        def start(*replies):
            class Handler(http.server.BaseHTTPRequestHandler):
                protocol_version = "HTTP/1.1"

                def do_POST(self):
                    body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                    seen.append({**self.headers, "body": body, "port": self.client_address[1]})
                    reply = replies[min(len(seen), len(replies)) - 1]
                    if isinstance(reply, float):  # It works for that long, and dies.
                        reply = time.sleep(reply)
                    if reply is None:
                        self.close_connection = True
                        return
                    status, headers, content = reply
                    content = json.dumps(content).encode()
                    self.send_response(status)
                    for name, value in {**headers, "Content-Length": len(content)}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(content)

                def log_message(self, *_):
                    pass

            seen = []
            server = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}", seen

        yield start


def test_every_call():
    with Assay(RECIPE) as assay:
        results = assay.score([GROUP], step=3)
        assert (rewards(results), results[0]["step"]) == ([1, 0], 3)
        given = [{"responses": [{"rewards": {"correct": value}} for value in (1, 0)]}]
        advantages = [each["advantage"] for each in assay.advantages(given)[0]["rollouts"]]
        assert advantages == [each["advantage"] for each in results[0]["rollouts"]]
        assert assay.reward(ONE) == {"reward": 1, "missing": False, "scores": {"correct": 1}}
        assert assay.describe()["rewards"][0]["name"] == "correct"
        assert assay.score([]) == []
        assert "error" in assay.score([{}, GROUP])[0]
        with pytest.raises(AssayError) as caught:
            assay.reward({"responses": ["4"]})
        assert caught.value.status == pickle.loads(pickle.dumps(caught.value)).status == 422
        assert assay.reward({"responses": ["4"]}, on_missing=-1)["reward"] == -1
        url = assay.url
    assert not listening(url)


def test_every_async_call():
    async def main():
        async with Assay(RECIPE) as assay:
            assert rewards(await assay.ascore([GROUP] * 500)) == [1, 0] * 500
            given = [{"responses": [{"rewards": {"correct": 1}}]}]
            assert rewards(await assay.aadvantages(given)) == [1]
            replies = await asyncio.gather(*(assay.areward(ONE) for _ in range(2000)))
            assert {reply["reward"] for reply in replies} == {1}
            return assay.url

    assert not listening(asyncio.run(main()))


def test_threads_share_one_server():
    with Assay(RECIPE) as assay, ThreadPoolExecutor(16) as pool:
        seen = set(pool.map(lambda _: (assay.reward(ONE)["reward"], assay.url), range(200)))
        assert seen == {(1, assay.url)}


def test_nothing_starts_until_first_use(monkeypatch):
    monkeypatch.setenv("ASSAY_BINARY", "./absent")
    assay = pickle.loads(pickle.dumps(Assay(RECIPE)))
    with pytest.raises(AssayError, match=r"cannot run \./absent"):
        assay.describe()


def test_bad_recipe_says_why(score):
    with pytest.raises(AssayError, match=r"(?s)status 2.*wieght"):
        score(Assay({"rewards": {"correct": {"type": "math", "wieght": 2}}}), [GROUP])
    assert not list(Path().glob(".assay-recipe-*"))


def test_a_private_servers_warnings_are_readable(capsys):
    with Assay(RECIPE) as assay:
        assay.score([{"responses": ["4", "5"]}])
        relay = assay._session._server._relay
    relay.join()
    said = capsys.readouterr().err.splitlines()
    [missing] = (line for line in said if line.startswith("assay: A score is missing"))
    assert "error='no reference" in missing


def test_python_reward_runs_in_this_interpreter_from_this_directory():
    Path("mine.py").write_text(
        "import sys\n"
        "def compute_score(data_source, solution_str, ground_truth, extra_info=None):\n"
        "    return sys.prefix == solution_str\n"
    )
    with Assay({"rewards": {"mine": {"type": "python", "file": "mine.py"}}}) as assay:
        assert rewards(assay.score([{"reference": "", "responses": [sys.prefix]}])) == [1]


def test_private_server_needs_its_token():
    with Assay(RECIPE) as assay, pytest.raises(AssayError) as caught:
        Assay(url=assay.url).describe()
    assert caught.value.status == 401


def test_private_server_that_dies_is_started_again(score):
    with Assay(RECIPE) as assay:
        score(assay, [GROUP])
        assay._session._server._process.kill()
        assert rewards(score(assay, [GROUP])) == [1, 0]


def test_copies_leave_the_original_alone():
    with Assay(RECIPE) as assay:
        assay.score([GROUP])
        url = assay.url
        with pickle.loads(pickle.dumps(assay)) as copy:
            assert copy.url != url
        child = os.fork()
        if child == 0:
            status = 1
            try:
                with assay:
                    status = int(rewards(assay.score([GROUP])) != [1, 0] or assay.url == url)
            finally:
                os._exit(status)
        assert os.waitpid(child, 0)[1] == 0
        assert (rewards(assay.score([GROUP])), assay.url) == ([1, 0], url)


TRAINER = """
import os, sys, time
from assay_rl import Assay
assay = Assay("math")
url = assay.url
if os.fork() == 0:  # a data loader's worker, which outlives the trainer
    import signal
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdin.read()
    os._exit(0)
try:
    time.sleep(0.2)
    print(url, flush=True)
    time.sleep(60)
except KeyboardInterrupt:
    time.sleep(0.3)
    assay.describe()
    print(assay.url, flush=True)
    time.sleep(60)
"""


def test_server_survives_ctrl_c_and_dies_with_a_killed_trainer():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", TRAINER], start_new_session=True, **pipes
    ) as child:
        try:
            url = child.stdout.readline().strip()
            os.killpg(child.pid, signal.SIGINT)
            assert child.stdout.readline().strip() == url
        finally:
            child.kill()
        eventually(lambda: not listening(url))


class Array:
    """NumPy's and PyTorch's arrays and scalars all have this method."""

    def __init__(self, value):
        self.tolist = lambda: value


def test_awkward_values():
    values = [Array(0.5), float("nan"), Array(float("inf"))]
    group = {
        "columns": {Array(1): Array([[1, 2]]), "pair": (1, 2)},
        "responses": [{"text": "a\ud800", "rewards": {"rm": value}} for value in values],
    }
    with Assay({"rewards": {"rm": {"type": "given"}}}) as assay:
        scores = [each["scores"]["rm"] for each in assay.score([group])[0]["rollouts"]]
        assert [each["value"] for each in scores] == [0.5, None, None]
        with pytest.raises(TypeError, match=r"groups\[1\]\.extra\.image is of type bytes"):
            assay.score([group, {"extra": {"image": b""}}])
        group["self"] = group
        with pytest.raises(TypeError, match="contains itself"):
            assay.score([group])
        with pytest.raises(TypeError, match="list of groups"):
            assay.score(GROUP)


def test_oversized_request_is_refused_by_name(score):
    assay = Assay(RECIPE, serve_flags=["--max-request-bytes=1000"], patience=5)
    with assay, pytest.raises(AssayError) as caught:
        score(assay, [{"responses": ["4" * 30_000_000]}])
    assert caught.value.status == 413


def test_retries_keep_their_key(scripted, score):
    busy = [(status, {}, {"error": "busy"}) for status in (429, 502, 503, 504)]
    url, seen = scripted(None, *busy, OK)
    state = random.getstate()
    with Assay(url=url, run="first", deadline=9) as assay:
        score(assay, [])
        score(assay, [])
    keys = [request["Idempotency-Key"] for request in seen]
    assert keys[:6] == [keys[0]] * 6
    assert keys[6] != keys[0]
    assert seen[0]["body"] == {"groups": [], "run": "first", "deadline": 9}
    assert random.getstate() == state


def test_a_long_attempt_does_not_use_up_patience(scripted, score):
    url, seen = scripted((429, {}, {"error": "full"}), 1.2, OK)
    with Assay(url=url, patience=1) as assay:
        score(assay, [])
    assert len(seen) == 3


def test_retry_after_is_obeyed_within_patience(scripted, score):
    url, seen = scripted((429, {"Retry-After": "3600"}, {"error": "full"}))
    start = time.monotonic()
    with pytest.raises(AssayError, match="full") as caught:
        score(Assay(url=url, patience=0.5), [])
    assert 0.5 <= time.monotonic() - start < 10
    assert (caught.value.status, len(seen)) == (429, 2)


@pytest.mark.parametrize("status", [307, 400, 401, 422, 500])
def test_other_statuses_are_final_and_hide_the_token(scripted, score, status, monkeypatch):
    elsewhere, strays = scripted(OK)
    url, seen = scripted((status, {"Location": elsewhere}, {"error": "not hunter2"}))
    monkeypatch.setenv("http_proxy", elsewhere)
    monkeypatch.setenv("ASSAY_TOKEN", "hunter2")
    with Assay(url=url) as assay, pytest.raises(AssayError) as caught:
        score(assay, [])
    assert (caught.value.status, len(seen), strays) == (status, 1, [])
    assert seen[0]["Authorization"] == "Bearer hunter2"
    assert "hunter2" not in repr(caught.value) + repr(Assay(url=url, token="hunter2"))


def test_failover_avoids_the_dead_replica(scripted, score):
    (dead, asked), (alive, answered) = scripted(None), scripted(OK)
    with Assay(url=[dead, alive]) as assay:
        for _ in range(20):
            score(assay, [])
    assert (len(asked), len(answered)) == (1, 20)


def test_connections_are_kept(scripted):
    url, seen = scripted(OK)

    async def thrice():
        for _ in range(3):
            await assay.ascore([])

    with Assay(url=url) as assay:
        for _ in range(3):
            assay.score([])
        asyncio.run(thrice())
    assert len({request["port"] for request in seen}) == 2


def test_async_calls_overlap_and_cancelling_hangs_up():
    calls = 300

    async def main():
        waiting, gone = asyncio.Semaphore(0), asyncio.Semaphore(0)

        async def never_answer(reader, writer):
            await reader.readuntil(b"}")
            waiting.release()
            await reader.read()
            writer.close()
            gone.release()

        async with await asyncio.start_server(never_answer, "127.0.0.1", backlog=calls) as server:
            assay = Assay(url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
            threads = threading.active_count()
            tasks = [asyncio.create_task(assay.ascore([])) for _ in range(calls)]
            for _ in tasks:
                await waiting.acquire()
            assert threading.active_count() <= threads
            for task in tasks:
                task.cancel()
            for _ in tasks:
                await gone.acquire()

    asyncio.run(asyncio.wait_for(main(), 30))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"recipe": "math", "url": "http://127.0.0.1:1"},
        {"url": []},
        {"url": "127.0.0.1:1"},
        {"url": "http://assay:hunter2@127.0.0.1:1"},
        {"url": "http://127.0.0.1:1", "store": "none"},
        {"recipe": "math", "deadline": 0},
    ],
)
def test_bad_options(options):
    with pytest.raises(ValueError) as caught:
        Assay(**options)
    assert "hunter2" not in str(caught.value)


def test_metrics():
    recipe = {"rewards": {**RECIPE["rewards"], "rm": {"type": "given"}}}
    responses = [{"text": "4", "rewards": {"rm": 0}}, {"text": "5", "rewards": {"rm": 1}}]
    with Assay(recipe) as assay:
        results = assay.score([{"reference": "4", "responses": responses}, GROUP])
        with pytest.raises(AssayError, match="rejected 1 of 2 groups, first group 2"):
            _shared.metrics(assay.score([GROUP, {}]))
    metrics = _shared.metrics(results)
    assert (metrics["assay/rm/mean"], metrics["assay/rm/missing"]) == (0.5, 0.5)
    assert (metrics["assay/conflict"], metrics["assay/kept"]) == (0.5, 1)
    assert metrics["assay/too_long"] == 0


def test_metrics_name_rollouts_too_long_for_a_judge():
    # Given `context`, such a prompt is refused before any server is asked.
    judge = {"url": "http://judge.invalid/v1", "model": "m", "context": 1024}
    recipe = {"models": {"judge": judge}, "rewards": {"quality": {"type": "grade"}}}
    with Assay(recipe) as assay:
        results = assay.score([{"responses": ["word " * 2000, ""]}])
    assert _shared.metrics(results)["assay/too_long"] == 0.5


def test_trainer_checks():
    _shared.require_version("pytest", "7", "999")
    with pytest.raises(ImportError, match="supports pytest>=1,<2, but"):
        _shared.require_version("pytest", "1", "2")
    _shared.require_hook(Assay, "score", ["groups", "step", "run"])
    with pytest.raises(ImportError, match=r"now takes \(groups, step, run\)"):
        _shared.require_hook(Assay, "score", ["groups"])
    with pytest.raises(ImportError, match="is gone"):
        _shared.require_hook(Assay, "scores", [])
