"""Exported trajectories train under TRL's SFTTrainer, with no loss on tool output."""

import math
import runpy
import subprocess
from pathlib import Path

import pytest

pytest.importorskip("trl")

from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

EXAMPLE = Path(__file__).parents[3] / "examples" / "synth"
# Only the passages of the example say "harbour", and only its calls "search".
WORDS = ["<unk>", "<eos>", "harbour", "search"]
TEMPLATE = (
    "{% for m in messages %}{{ m.role }} {% if m.role == 'assistant' %}{% generation %}"
    "{{ m.content }} {% for c in m.tool_calls or [] %}"
    "{{ c.function.name }} {{ c.function.arguments | tojson }} {% endfor %}<eos>"
    "{% endgeneration %}{% else %}{{ m.content }}{% endif %} {% endfor %}"
)


def test_tool_output_is_masked(binary):
    export = ["tasks", "export", EXAMPLE / "rollouts.jsonl", "-o", "sft", "--short", "100"]
    subprocess.run([binary, *export], check=True)
    words = Tokenizer(models.WordLevel({w: i for i, w in enumerate(WORDS)}, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<eos>", pad_token="<eos>", chat_template=TEMPLATE
    )
    size = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(WORDS), num_hidden_layers=1, **size))

    trainers = runpy.run_path(str(EXAMPLE / "sft.py"))["train"](
        model,
        tokenizer,
        "sft",
        output_dir="out",
        max_steps=2,
        use_cpu=True,
        bf16=False,
        save_strategy="no",
        report_to="none",
    )

    assert [len(t.train_dataset) for t in trainers] == [1, 2]
    for trainer in trainers:
        batch = next(iter(trainer.get_train_dataloader()))
        assert WORDS.index("harbour") in batch["input_ids"]
        assert WORDS.index("harbour") not in batch["labels"]
        assert WORDS.index("search") in batch["labels"]
        assert math.isfinite(trainer.state.log_history[-1]["train_loss"])
