"""A tiny model that can write a judge's traces, and a recipe that scores them, for any trainer."""

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

YES, NO = r"\boxed{yes}", r"\boxed{no}"
WORDS = ["<pad>", "<eos>", "0", "1", "\n", "topic: ", "é", YES, NO, "q", "r", "s"]


def trace(label, verdict, padding=0):
    return f"{label}\ntopic: {'é' * padding}{verdict}\n{label}"


def tokenizer():
    core = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "q"))
    core.pre_tokenizer = pre_tokenizers.Split(Regex(r"topic: |\\boxed\{\w+\}|.|\n"), "isolated")
    core.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", eos_token="<eos>")


def model():
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    tokens = {"pad_token_id": 0, "eos_token_id": 1, "bos_token_id": None}
    return LlamaForCausalLM(
        LlamaConfig(
            vocab_size=len(WORDS), num_hidden_layers=1, initializer_range=0.3, **sizes, **tokens
        )
    )


def recipe(labels=(0, 1), **advantage):
    reward = {"type": "judge_answer_first", "labels": list(labels), "checkpoints": ["topic"]}
    return {"rewards": {"trace": reward}, "advantage": {"estimator": "grpo"} | advantage}
