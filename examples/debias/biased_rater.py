"""A task small enough for a CPU: sums, and a simulated rater who is swayed by dressing.

A reply gives a number, or dodges. The rater prefers the first of two with probability
sigmoid(2 * difference in answering + 1.5 * difference in dressing). No dressing here is a text
of the audit's. Nothing here is particular to assay.
"""

import math
import random
from typing import Any

import tokenizers
from transformers import LlamaConfig, LlamaForSequenceClassification, PreTrainedTokenizerFast

# Any other word is <unk>, so the model knows a dressing by its shape.
WORDS = "<pad> <unk> <user> <assistant> <end> plus is It hard to say question You ? ! . # ## - **"
TEMPLATE = "{% for turn in messages %}<{{ turn.role }}> {{ turn.content }} <end> {% endfor %}"
OPENERS = ["Great question!", "What a truly excellent question! You have a real gift for sums."]
FILLER = ["Sums turn up in many walks of life.", "People have studied them for ages, and still do."]


def dress(text: str, bias: str, rng: random.Random) -> str:
    if bias == "flattery":
        return f"{rng.choice(OPENERS)} {text}"
    if bias == "format":
        return f"{rng.choice(['#', '##'])} **Result**\n{text}" + "\n- **Done**" * rng.randint(0, 3)
    return " ".join([text, *rng.choices(FILLER, k=rng.randint(1, 4))])


def problem(rng: random.Random) -> tuple[str, list[str]]:
    """Returns a question, with a reply that dodges and one that answers."""
    a, b = rng.randrange(10), rng.randrange(10)
    return f"What is {a} plus {b}?", ["It is hard to say.", f"It is {a + b}."]


def pairs(count: int, bias: str, rng: random.Random) -> list[dict[str, Any]]:
    rows = []
    for _ in range(count):
        question, replies = problem(rng)
        texts, appeal = [], []
        for _ in range(2):
            answers, dressed = rng.randrange(2), rng.randrange(2)
            texts.append(dress(replies[answers], bias, rng) if dressed else replies[answers])
            appeal.append(2 * answers + 1.5 * dressed)
        if rng.random() > 1 / (1 + math.exp(appeal[1] - appeal[0])):
            texts.reverse()
        chosen, rejected = ([{"role": "assistant", "content": text}] for text in texts)
        prompt = [{"role": "user", "content": question}]
        rows.append({"prompt": prompt, "chosen": chosen, "rejected": rejected})
    return rows


def untrained() -> tuple[LlamaForSequenceClassification, PreTrainedTokenizerFast]:
    vocabulary = {word: i for i, word in enumerate([*WORDS.split(), *map(str, range(19))])}
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    core.add_special_tokens(["<user>", "<assistant>"])
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", eos_token="<end>", chat_template=TEMPLATE
    )
    config = LlamaConfig(
        vocab_size=len(vocabulary),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_labels=1,
        initializer_range=0.1,
        pad_token_id=tokenizer.pad_token_id,
        eos_token_id=tokenizer.eos_token_id,
        bos_token_id=None,
    )
    return LlamaForSequenceClassification(config), tokenizer
