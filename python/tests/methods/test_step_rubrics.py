"""Real TRL trains a tiny generator of step rubrics, on points that the command collected."""

import os
import re
import runpy
import subprocess
from pathlib import Path

import pytest

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
pytest.importorskip("trl")

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

EXAMPLE = Path(__file__).parents[3] / "examples" / "search-agent"
# One token is a whole criterion, so that a random model writes rubrics that can be judged.
WORDS = [
    "<pad>",
    "<eos>",
    "hm",
    "1. [0.4] names the builder\n",
    "2. [0.3] repeats no query\n",
    "3. [0.3] is a search\n",
    "4. [0.2] finishes\n",
]


@pytest.fixture
def mock_model(binary, monkeypatch):
    command = [binary, "mock", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            greeting = server.stdout.readline()
            url = re.search(r"http://127\.0\.0\.1:\d+", greeting)
            assert url, greeting
            monkeypatch.setenv("MODEL_URL", url.group() + "/v1")
            yield
        finally:
            server.terminate()


def save_tiny_model(folder):
    core = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "hm"))
    core.pre_tokenizer = pre_tokenizers.Split("\n", "removed")
    PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token="<pad>",
        eos_token="<eos>",
        chat_template="{% for message in messages %}{{ message.content }}{% endfor %}",
    ).save_pretrained(folder)
    torch.manual_seed(0)
    model = LlamaForCausalLM(
        LlamaConfig(
            vocab_size=len(WORDS),
            hidden_size=16,
            intermediate_size=16,
            num_hidden_layers=1,
            num_attention_heads=2,
            pad_token_id=0,
            eos_token_id=1,
            bos_token_id=None,
        )
    )
    model.save_pretrained(folder)
    return model


@pytest.mark.usefixtures("mock_model")
def test_generator_trains_on_collected_points(binary):
    inputs = [EXAMPLE / "questions.jsonl", "--search", EXAMPLE / "corpus.jsonl"]
    subprocess.run(
        [binary, "agent", "branch", *inputs, "-r", EXAMPLE / "recipe.yaml", "-o", "points.jsonl"],
        check=True,
    )
    before = save_tiny_model("tiny")

    main = runpy.run_path(str(EXAMPLE / "train_generator.py"))["main"]
    trainer = main(["points.jsonl", "--model=tiny", "--steps=3", "--batch=2", "--max-tokens=5"])

    steps = [entry for entry in trainer.state.log_history if "reward" in entry]
    assert len(steps) == 3
    # Format alone earns 0.1 at most, so the judge has ranked some rubric in every step.
    assert all(0.1 < step["assay/rubric/mean"] <= 1 and step["grad_norm"] > 0 for step in steps)
    after = LlamaForCausalLM.from_pretrained("generator")
    assert not torch.equal(before.lm_head.weight, after.lm_head.weight)
