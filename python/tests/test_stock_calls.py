"""What slime and OpenRLHF send when they are given only a URL, replayed against the server."""

import base64
import http.client
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from assay_rl import Assay

RECIPE = {
    "rewards": {"correct": {"type": "math"}, "tagged": {"type": "format", "tags": ["answer"]}}
}
PROMPT = "<|im_start|>user\nA friend says that 2 + 2 is 5. Is it?<|im_end|>\n"
PROMPT += "<|im_start|>assistant\n"
RIGHT, WRONG = "<answer>4</answer><|im_end|>", "<answer>5</answer><|im_end|>"


@pytest.fixture(scope="module")
def server():
    with Assay(RECIPE, token="secret", store="none") as assay:
        yield assay


def post(server, path, body):
    """Both trainers use aiohttp, which turns a URL's user and password into this header."""
    headers = {
        "Authorization": "Basic " + base64.b64encode(b"assay:secret").decode(),
        "Content-Type": "application/json",
    }
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
    try:
        connection.request("POST", path, json.dumps(body), headers)
        reply = connection.getresponse()
        # aiohttp refuses to decode any other type.
        assert reply.getheader("Content-Type").startswith("application/json")
        return reply.status, json.load(reply)
    finally:
        connection.close()


@pytest.mark.parametrize("prompt", [PROMPT, [{"role": "user", "content": "2 + 2?"}]])
def test_slime_gets_a_number(server, prompt):
    for response, reward in [(RIGHT, 2), (WRONG, 1), ("", 0)]:
        body = {"prompt": prompt, "response": response, "label": "4"}
        assert post(server, "/slime", body) == (200, reward)
        assert post(server, "/slime?reply=object", body)[1]["reward"] == reward


def test_slime_retries_on_64_connections(server):
    body = {"prompt": PROMPT, "response": RIGHT, "label": "4"}
    with ThreadPoolExecutor(64) as pool:
        assert set(pool.map(lambda _: post(server, "/slime", body), range(640))) == {(200, 2)}


def test_slime_without_a_label_gets_no_number_however_often_it_asks(server):
    body = {"prompt": PROMPT, "response": RIGHT, "label": None}
    assert {post(server, "/slime", body)[0] for _ in range(10)} == {422}
    assert post(server, "/slime?on_missing=-1", body) == (200, -1)


@pytest.mark.parametrize("lost", [0, 20], ids=["whole prompt", "prompt that lost its start"])
def test_openrlhf_gets_numbers_on_each_attempt(server, lost):
    body = {"query": [PROMPT[lost:] + RIGHT], "prompts": [PROMPT], "labels": ["4"]}
    for _ in range(5):
        status, reply = post(server, "/openrlhf", body)
        assert (status, reply["rewards"]) == (200, 2)
        assert all(
            isinstance(n, int | float) for n in [reply["scores"], *reply["extra_logs"].values()]
        )


def test_openrlhf_sends_empty_lists_to_all_but_its_first_url(server):
    assert post(server, "/openrlhf", {"query": [], "prompts": [], "labels": []})[0] == 200


def test_openrlhf_without_a_label(server):
    body = {"query": [PROMPT + RIGHT], "prompts": [PROMPT], "labels": [None]}
    assert post(server, "/openrlhf", body)[0] == 422
    assert post(server, "/openrlhf?on_missing=0", body)[1]["rewards"] == 0
