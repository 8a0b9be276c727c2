"""Real optimiser steps of DiffusionTrainer on a tiny BERT."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("diffusion_support")  # First, as it turns off telemetry.

import diffusion_support as support
import torch
from datasets import Dataset
from diffusion_support import METHODS, build, outcome

from assay_rl.losses import MaskedDiffusion, masked_diffusion_loss

pytestmark = pytest.mark.slow


def assert_same(got, want):
    torch.testing.assert_close(got, want, rtol=1e-5, atol=1e-6)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return outcome(build({}, output_dir=tmp_path_factory.mktemp("plain")))


@pytest.fixture(scope="module")
def every_method(tmp_path_factory):
    return outcome(build(METHODS, output_dir=tmp_path_factory.mktemp("every")))


@pytest.mark.parametrize("method", METHODS)
def test_each_method_learns_and_all_but_ema_change_the_updates(method, plain):
    trainer = build({method: METHODS[method]})
    before = trainer.evaluate(list(support.rows(16)))["eval_loss"]
    got = outcome(trainer)
    assert got["eval"] < before
    assert got["losses"] != plain["losses"]
    assert torch.equal(got["weights"], plain["weights"]) == (method == "ema")


def test_a_step_is_the_gradient_of_the_mean_loss():
    model, batch = support.bert(), support.pad(list(support.rows(8)))
    diffusion = MaskedDiffusion(support.MASK, mirror=True)
    noise = diffusion.sample(batch["input_ids"], batch["labels"] >= 0, seed=7, step=0)
    logits = model(noise.tokens, attention_mask=batch["attention_mask"][noise.rows]).logits
    loss = masked_diffusion_loss(logits, noise).mean()
    loss.backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()

    settings = {"max_steps": 1, "seed": 7, "train_sampling_strategy": "sequential"}
    got = outcome(build({"mirror": True}, 4, 2, **settings))
    assert_same(got["weights"], torch.nn.utils.parameters_to_vector(model.parameters()))
    assert got["losses"] == pytest.approx([loss.item()])


def test_evaluation_is_the_same_under_any_method():
    data = list(support.rows(16))
    assert build(METHODS).evaluate(data)["eval_loss"] == build({}).evaluate(data)["eval_loss"]


def test_accumulation_matches_one_batch(every_method):
    assert_same(outcome(build(METHODS, 2, 4)), every_method)


def test_uneven_micro_batches_match_one_batch():
    data = {"train_dataset": list(support.rows(13))}  # An epoch ends with 4 rows and then 1.
    got, want = (outcome(build(METHODS, *split, trainer=data)) for split in [(4, 2), (8, 1)])
    assert_same(got["weights"], want["weights"])


def test_resuming_matches_an_uninterrupted_run(every_method):
    build(METHODS, save_strategy="steps", save_steps=2).train()
    resumed = outcome(build(METHODS), resume_from_checkpoint="out/checkpoint-2")
    assert_same(resumed, every_method)

    Path("out/checkpoint-2/diffusion.json").unlink()
    with pytest.raises(ValueError, match=r"diffusion\.json.*load it as the model"):
        build(METHODS).train(resume_from_checkpoint="out/checkpoint-2")


def test_two_processes_match_one_and_resume(every_method):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shared = os.environ | {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
    }
    command = [sys.executable, support.__file__]
    processes = [subprocess.Popen(command, env=shared | {"RANK": r, "LOCAL_RANK": r}) for r in "01"]
    try:
        assert [process.wait(timeout=300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    for rank in "01":
        whole, resumed = torch.load(f"rank{rank}.pt")
        assert_same(whole, every_method)
        assert_same(resumed, every_method)


class Bare(torch.nn.Module):
    """Takes no labels, and gives a bare tensor."""

    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(8, 8)
        self.seen = []

    def forward(self, input_ids, attention_mask):
        self.seen.append(input_ids)
        return self.table(input_ids)


@pytest.mark.parametrize("stream", [False, True])
def test_any_model_and_data_set_in_bfloat16_with_the_prompt_left_alone(stream):
    data = Dataset.from_list([row | {"note": "unused"} for row in support.rows()])
    parts = {"model": Bare(), "train_dataset": data.to_iterable_dataset() if stream else data}
    trainer = build({"ppots": True}, trainer=parts, bf16=True)
    assert 0 < trainer.train().training_loss < 100
    assert not any((tokens[:, :2] == support.MASK).any() for tokens in parts["model"].seen)


def test_a_collator_that_masks_is_refused():
    def masking(rows):
        batch = support.pad(rows)
        batch["input_ids"][:, 2] = support.MASK
        return batch

    with pytest.raises(ValueError, match="collator that only pads"):
        build({}, trainer={"data_collator": masking}).train()


def test_settings_that_would_be_ignored_are_refused():
    with pytest.raises(ValueError, match="label_smoothing_factor"):
        build({}, label_smoothing_factor=0.1)
