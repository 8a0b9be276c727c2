"""OpenRLHF's own executor asks the server for rewards. Only generation is stood in for."""

import asyncio
import importlib.util
import sys
from types import ModuleType, SimpleNamespace

import pytest

from assay_rl import Assay

pytest.importorskip("openrlhf")

PROMPT = "<|im_start|>user\nA friend says that 2 + 2 is 5. Is it?<|im_end|>\n"
PROMPT += "<|im_start|>assistant\n"
RECIPE = {
    "rewards": {"correct": {"type": "math"}, "tagged": {"type": "format", "tags": ["answer"]}}
}


@pytest.fixture
def executor(monkeypatch):
    # The package's __init__ imports DeepSpeed's side of OpenRLHF, which the executor does not use.
    utils = ModuleType("openrlhf.utils")
    utils.__path__ = importlib.util.find_spec("openrlhf.utils").submodule_search_locations
    monkeypatch.setitem(sys.modules, "openrlhf.utils", utils)
    return importlib.import_module("openrlhf.utils.agent").SingleTurnAgentExecutor


@pytest.fixture
def url():
    with Assay(RECIPE, token="secret") as assay:
        yield assay.url.replace("//", "//assay:secret@") + "/openrlhf"


class Bytes:
    """A tokenizer."""

    def __call__(self, text, **_):
        return {"input_ids": [memoryview(text.encode())]}

    def decode(self, ids, skip_special_tokens):
        return bytes(ids).decode()


def roll_out(executor, response, label="4", max_length=200):
    async def generate(*_, **__):
        output = SimpleNamespace(token_ids=list(response.encode()), finish_reason="stop")
        return SimpleNamespace(outputs=[output])

    sampling = SimpleNamespace(max_tokens=40, logprobs=None)
    engine = SimpleNamespace(generate=generate)
    return asyncio.run(executor.execute(PROMPT, label, sampling, max_length, Bytes(), engine))


def test_rewards_reach_the_sample(executor, url):
    replicas = executor([url, url])
    assert roll_out(replicas, "<answer>4</answer><|im_end|>")["reward"] == 2
    wrong = roll_out(replicas, "<answer>5</answer><|im_end|>")
    assert wrong["reward"] == wrong["scores"] == 1
    assert (wrong["extra_logs"]["correct"], wrong["extra_logs"]["tagged"]) == (0, 1)


def test_prompt_that_lost_its_start(executor, url):
    assert roll_out(executor(url), "<answer>4</answer><|im_end|>", max_length=108)["reward"] == 2


def test_missing_score_leaves_no_reward_after_its_retries(executor, url):
    assert roll_out(executor(url), "4", label=None)["reward"] is None
    assert roll_out(executor(f"{url}?on_missing=-1"), "4", label=None)["reward"] == -1
