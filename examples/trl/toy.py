"""A task small enough for a CPU: a tiny model adds digits modulo 5, and may show its working.

    prompt          2 4 3 4 0 1 ?
    with working    2 1 4 3 3 #### 4      running totals: long, and usually right
    a guess         #### 2                short, and right one time in five

Nothing here is particular to assay.
"""

import random
from itertools import accumulate

import tokenizers
import torch
from datasets import Dataset
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

MODULUS = 5
TERMS = 6
WORDS = ["<pad>", "<eos>", "?", "####", *map(str, range(MODULUS))]


def tokenizer() -> PreTrainedTokenizerFast:
    """Returns a tokenizer with one token for each number and sign."""
    core = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: i for i, word in enumerate(WORDS)})
    )
    core.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", eos_token="<eos>")


def problems(count: int, seed: int) -> Dataset:
    """Returns rows with a `prompt` and an `answer`."""
    rng = random.Random(seed)
    sums = [draw_terms(rng) for _ in range(count)]
    return Dataset.from_list([{"prompt": ask(s), "answer": sum(s) % MODULUS} for s in sums])


def pretrained(seed: int, steps: int = 900) -> LlamaForCausalLM:
    """Returns a model that has briefly imitated solutions with any amount of working."""
    rng, encode = random.Random(seed), tokenizer()
    torch.manual_seed(seed)
    model = LlamaForCausalLM(
        LlamaConfig(
            vocab_size=len(WORDS),
            hidden_size=64,
            intermediate_size=128,
            num_hidden_layers=2,
            num_attention_heads=4,
            initializer_range=0.1,
            pad_token_id=encode.pad_token_id,
            eos_token_id=encode.eos_token_id,
            bos_token_id=None,
        )
    )
    optimiser = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, max_lr=4e-3, total_steps=steps)
    for _ in range(steps):
        batch = encode([demonstration(rng) for _ in range(32)], padding=True, return_tensors="pt")
        ids = batch["input_ids"]
        in_prompt = (ids == WORDS.index("?")).flip(1).cumsum(1).flip(1) > 0
        labels = ids.masked_fill(in_prompt | (ids == encode.pad_token_id), -100)
        model(ids, labels=labels).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    return model


def draw_terms(rng: random.Random) -> list[int]:
    return [rng.randrange(MODULUS) for _ in range(TERMS)]


def ask(terms: list[int]) -> str:
    return " ".join([*map(str, terms), "?"])


def demonstration(rng: random.Random) -> str:
    terms = draw_terms(rng)
    totals = [str(total % MODULUS) for total in accumulate(terms)]
    working = totals[: rng.randint(0, TERMS)]
    return " ".join([ask(terms), *working, "####", totals[-1], "<eos>"])
