"""The exact checks on a real model, with some of its words marked as visual."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("rave_support")  # First, as it turns off telemetry.

import torch
from rave_support import attach_trained, close, differ, generate
from transformers import AutoModelForCausalLM, AutoTokenizer

from assay_rl.nn import rave

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FETCH = f"""
from huggingface_hub import snapshot_download
print(snapshot_download({MODEL!r}, allow_patterns=["config.json", "model.*", "tokenizer*.json"]))
"""


@pytest.fixture(scope="module")
def loaded():
    # In another process, as this one is offline.
    environment = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"}
    printed = subprocess.check_output([sys.executable, "-c", FETCH], env=environment, text=True)
    folder = printed.splitlines()[-1]
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    text = "The picture shows a red barn. The barn is"
    ids = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")["input_ids"]
    visual = torch.zeros_like(ids, dtype=torch.bool)
    visual[:, 3:6] = True
    return model.requires_grad_(False), ids, visual


@pytest.fixture
def smollm(loaded):
    loaded[0].set_attn_implementation("eager")
    yield loaded
    rave.detach(loaded[0])


def test_it_starts_as_a_no_op_and_gradients_reach_both_vectors(smollm):
    model, ids, visual = smollm
    before, gates = model(ids).logits, rave.attach(model)
    output = model(ids, visual_mask=visual, labels=ids)
    assert torch.equal(output.logits, before)
    output.loss.backward()
    assert len(gates) == 30
    assert all(gate.w_q.grad.any() and not gate.w_k.grad.any() for gate in gates)
    torch.optim.Adam(gates.parameters(), 1e-3).step()
    model(ids, visual_mask=visual, labels=ids).loss.backward()
    assert all(gate.w_k.grad.any() for gate in gates)


@torch.no_grad()
def test_any_weights_leave_text_alone(smollm):
    model, ids, visual = smollm
    before = model(ids, output_attentions=True)
    attach_trained(model)
    assert torch.equal(model(ids, visual_mask=torch.zeros_like(visual)).logits, before.logits)

    after = model(ids, visual_mask=visual, output_attentions=True)
    differ(after.logits, before.logits)
    # Only the first layer has the same input in both.
    ours, theirs = (output.attentions[0][..., ~visual[0]] for output in (after, before))
    differ(ours, theirs)
    close(ours / ours.sum(-1, True), theirs / theirs.sum(-1, True), 1e-5)


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_cached_and_full_decoding_agree(smollm, attention):
    model, ids, visual = smollm
    model.set_attn_implementation(attention)
    attach_trained(model)
    batch = {"input_ids": ids, "visual_mask": visual, "max_new_tokens": 3}
    cached, full = (generate(model, {}, **batch, use_cache=cache) for cache in (True, False))
    close(cached, full, 1e-3)
