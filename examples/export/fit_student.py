"""Fits a small head on sentence embeddings to the rows of `assay export targets`.

python fit_student.py targets.jsonl

It needs assay-rl, torch, transformers and datasets.
"""

import sys
import zlib
from collections.abc import Callable
from typing import Any

import torch
from assay_rl.losses import distillation_loss
from datasets import load_dataset
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
UNKNOWN = -100


def embed(texts: list[str]) -> torch.Tensor:
    tokenizer: Any = AutoTokenizer.from_pretrained(ENCODER)
    model = AutoModel.from_pretrained(ENCODER)
    means = []
    for start in range(0, len(texts), 32):
        batch = tokenizer(
            texts[start : start + 32], padding=True, truncation=True, return_tensors="pt"
        )
        with torch.no_grad():
            states = model(**batch).last_hidden_state
        means.append((states * batch["attention_mask"][..., None]).sum(1))
    return normalize(torch.cat(means), dim=-1)


def fit(path: str, encode: Callable[[list[str]], torch.Tensor] = embed) -> dict[str, float]:
    """Holds out about a quarter of the groups, and reports on those."""
    rows = list(load_dataset("json", data_files=path, split="train"))
    grades = rows[0]["grades"]
    # What comes before the first fence is the same in every row.
    x = encode([row["prompt"][-1]["content"].split("<data ", 1)[1] for row in rows])
    teacher = torch.tensor([row["probabilities"] for row in rows])
    gold = torch.tensor([grades.index(row["gold"]) if row["gold"] else UNKNOWN for row in rows])
    groups = [row["id"].rpartition("/")[0] for row in rows]
    held = torch.tensor([zlib.crc32(group.encode()) % 4 == 0 for group in groups])
    if held.all() or not held.any():
        sys.exit(f"{path} has too few groups to hold some out")

    x = (x - x[~held].mean(0)) / x[~held].std(0).mean()
    head = torch.nn.Linear(x.shape[1], len(grades))
    for parameter in head.parameters():
        torch.nn.init.zeros_(parameter)
    before = distillation_loss(head(x[held]), teacher[held], temperature=1).item()
    optimiser = torch.optim.AdamW(head.parameters(), lr=0.01, weight_decay=1)
    for _ in range(300):
        optimiser.zero_grad()
        torch.autograd.backward(distillation_loss(head(x[~held]), teacher[~held], gold[~held]))
        optimiser.step()

    logits, said = head(x[held]), teacher.argmax(-1)
    return {
        "held_out": int(held.sum()),
        "kl_before": before,
        "kl_after": distillation_loss(logits, teacher[held], temperature=1).item(),
        "agreement": (logits.argmax(-1) == said[held]).float().mean().item(),
        "majority": (said[~held].mode().values == said[held]).float().mean().item(),
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for name, value in fit(sys.argv[1]).items():
        print(f"{name:10}{value:.3g}")
