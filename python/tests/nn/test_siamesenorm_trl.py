"""Real TRL trainers, which load the model by its folder's name and checkpoint its blocks."""

import pytest

pytest.importorskip("trl_support")  # First, as it turns off telemetry.

import torch
import trl_support as support
from datasets import Dataset
from transformers import AutoModelForCausalLM
from trl import SFTConfig, SFTTrainer

from assay_rl import Assay
from assay_rl.nn.siamesenorm import SiameseNormConfig, SiameseNormForCausalLM
from assay_rl.trainers.trl import AssayGRPOTrainer

pytestmark = pytest.mark.slow
COMMON = ["output_dir", "logging_steps", "use_cpu", "bf16", "save_strategy", "report_to"]


def answers(folder, prompt):
    """Gives the chance of each next word."""
    ids = support.tokenizer()(prompt, return_tensors="pt")["input_ids"]
    chances = AutoModelForCausalLM.from_pretrained(folder)(ids).logits[0, -1].softmax(-1)
    return dict(zip(support.WORDS, chances.tolist(), strict=True))


@pytest.mark.parametrize("form", ["post_pre", "hybrid_pre"])
def test_sft_teaches_two_answers_and_grpo_picks_the_rewarded_one(form):
    torch.manual_seed(0)
    config = SiameseNormConfig(
        form=form,
        vocab_size=len(support.WORDS),
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        bos_token_id=None,
        eos_token_id=1,
        pad_token_id=0,
    )
    start = SiameseNormForCausalLM(config)
    start.save_pretrained("start")
    support.tokenizer().save_pretrained("start")

    texts = ["A 1 <eos>", "A 2 <eos>", "B 3 <eos>", "B 3 <eos>"]
    settings = {key: support.SETTINGS[key] for key in COMMON} | {"activation_checkpointing": True}
    args = SFTConfig(max_steps=30, learning_rate=0.01, disable_tqdm=True, **settings)
    sft = SFTTrainer("start", args, train_dataset=Dataset.from_dict({"text": texts}))
    sft.train()
    sft.save_model("sft")
    assert sft.model.is_activation_checkpointing
    # TRL's fused head goes round `forward`, and must still arrive at its loss.
    ids = support.tokenizer()(texts, return_tensors="pt")["input_ids"]
    own = start(ids, labels=ids).loss.item()
    assert sft.state.log_history[0]["loss"] == pytest.approx(own, abs=2e-4)
    matrices = {name for name, weight in start.named_parameters() if weight.dim() == 2}
    assert set(sft.get_decay_parameter_names(start)) == matrices
    assert answers("sft", "B")["3"] > 0.8
    assert 0.35 < answers("sft", "A")["2"] < 0.6

    recipe = {"rewards": {"two": {"type": "regex", "pattern": "2"}}}
    args = support.config(
        max_steps=16,
        learning_rate=0.003,
        beta=0.01,  # So a reference model is loaded too.
        max_completion_length=2,
        activation_checkpointing=True,
    )
    with Assay(recipe, store="none") as assay:
        prompts = Dataset.from_dict({"prompt": ["A"] * 3})
        grpo = AssayGRPOTrainer("sft", assay, args=args, train_dataset=prompts)
        grpo.train()
    grpo.save_model("grpo")
    assert grpo.model.is_activation_checkpointing
    assert answers("grpo", "A")["2"] > 0.8
