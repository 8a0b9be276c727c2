"""One step of CLIPO on a real model's hidden states. It shows the wiring, and no gain."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("trl_support")  # First, as it turns off telemetry.

import torch
import trl_support as support
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer

from assay_rl.losses import CLIPO, ContrastiveHead
from assay_rl.trainers.trl import AssayGRPOTrainer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
RECIPE = {
    "rewards": {"correct": {"type": "regex", "pattern": r"^\s*\d*[02468]\b"}},
    "advantage": {"estimator": "grpo", "pass_reward": "correct"},
}
PROMPT, ROLLOUTS = "An example of an even number is ", 12
FETCH = f"""
from huggingface_hub import snapshot_download
print(snapshot_download({MODEL!r}, allow_patterns=["config.json", "model.*", "tokenizer*.json"]))
"""


def download():
    """Works in another process, as trl_support has put this one offline."""
    environment = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"}
    printed = subprocess.check_output([sys.executable, "-c", FETCH], env=environment, text=True)
    return printed.splitlines()[-1]


def load(folder):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


@pytest.mark.slow
def test_a_real_models_states_shape_its_advantages(monkeypatch):
    folder, seen, step = download(), {}, ContrastiveHead.step

    def watched_step(head, hidden, passed, *rest):
        before = head.weights[0].detach().clone()
        contrast = step(head, hidden, passed, *rest)
        seen.update(hidden=hidden[0], passed=passed[0], shaping=contrast.rewards[0])
        seen["head moved"] = not torch.equal(before, head.weights[0])
        return contrast

    class Watched(AssayGRPOTrainer):
        def _generate_and_score_completions(self, inputs):
            batch = super()._generate_and_score_completions(inputs)
            seen.update(batch)
            return batch

    monkeypatch.setattr(ContrastiveHead, "step", watched_step)
    sizes = {"num_generations": ROLLOUTS, "per_device_train_batch_size": ROLLOUTS}
    with support.Watched(RECIPE) as assay:
        trainer = Watched(
            load(folder),
            assay,
            args=support.config(**sizes, generation_kwargs=None, optim="sgd", learning_rate=1e-3),
            train_dataset=Dataset.from_list([{"prompt": PROMPT}]),
            processing_class=AutoTokenizer.from_pretrained(folder),
            objective=CLIPO(),
        )
        trainer.train()
    logged = trainer.state.log_history[0]
    passed, shaping = seen["passed"], seen["shaping"]
    print({name: value for name, value in logged.items() if "clipo" in name}, shaping[passed])

    assert 2 <= passed.sum() < ROLLOUTS, f"there is no anchor in {assay.requests[0]['groups']}"
    assert logged["assay/clipo/anchors"] == pytest.approx(passed.float().mean())
    assert seen["head moved"]
    assert (shaping[passed] < 0).all() and (shaping[~passed] == 0).all()

    total = passed + shaping
    assert shaping[passed].std() > 0.01, "the advantages would be those of plain GRPO"
    expected = (total - total.mean()) / total.std()
    torch.testing.assert_close(seen["advantages"], expected, atol=1e-4, rtol=0)

    untrained, written = load(folder), seen["completion_ids"][0][seen["completion_mask"][0].bool()]
    with torch.no_grad():
        states = untrained.model(torch.cat([seen["prompt_ids"][0], written])[None])[0][0]
    mean = states[-len(written) :].mean(0)
    torch.testing.assert_close(seen["hidden"][0], mean, atol=1e-3, rtol=0)
    assert not torch.equal(trainer.model.lm_head.weight, untrained.lm_head.weight)
