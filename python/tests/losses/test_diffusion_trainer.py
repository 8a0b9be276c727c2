"""Real optimiser steps of DiffusionTrainer on a tiny BERT."""

from pathlib import Path

import pytest

pytest.importorskip("diffusion_support")  # First, as it turns off telemetry.

import diffusion_support as support
import torch
import trl_support
from datasets import Dataset
from diffusion_support import METHODS, build, outcome
from transformers import DataCollatorForSeq2Seq
from two_processes import run_two_processes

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

    Path("out/checkpoint-2/assay_state.pt").unlink()
    with pytest.warns(UserWarning, match="starts afresh"):
        build(METHODS).train(resume_from_checkpoint="out/checkpoint-2")


def test_two_processes_match_one_and_resume(every_method):
    run_two_processes(support.__file__, ".")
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


def test_rows_without_labels_train_alike_on_either_padding_side():
    data = [{"input_ids": row["input_ids"]} for row in support.rows()]
    weights = []
    for side in ("left", "right"):
        torch.manual_seed(0)
        collate = DataCollatorForSeq2Seq(trl_support.tokenizer(padding_side=side))
        parts = {"model": Bare(), "train_dataset": data, "data_collator": collate}
        assert build({"mirror": True}, trainer=parts).train().training_loss > 0
        weights.append(parts["model"].table.weight)
    assert_same(*weights)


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
