"""MuSiQue's paragraphs, graded by rule, and small graders of them.

A grader is a head on the cosines of frozen MiniLM embeddings. Each seed deals the questions into
folds, so every question is tested once a seed, by a grader that never saw it.
"""

import copy
import functools
import gzip
import json
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize
from transformers import AutoModel, AutoTokenizer

from .harness import reference

MODEL, TOKENS = "sentence-transformers/all-MiniLM-L6-v2", 128
SEEDS, FOLDS = 5, 5
PASSAGES = 5  # in the evidence s, as in the relevance reward
UNLISTED = 10  # documents of grade 0 for each question
GRADES, HIDDEN, RATE, STEPS = 4, 16, 0.01, 300
WITHOUT_S, WITH_S, OTHER_S = "Without s", "With s", "With another query's s"

Row = dict[str, Any]


@dataclass
class Pairs:
    """All by question and document. Features are cosines: the query's, then those of s."""

    grades: Tensor
    features: dict[str, Tensor]
    queries: list[str]
    documents: list[list[str]]


def load(quick: bool) -> Pairs:
    """Embeds once in each process, and leaves the trial's generator as it was."""
    with torch.random.fork_rng(devices=[]):
        return _load(quick)


@functools.cache
def _load(quick: bool) -> Pairs:
    folder = reference("data/multihop-qa")
    with gzip.open(folder / "corpus.jsonl.gz") as lines:
        corpus = {p["pid"]: f"{p['title']}\n{p['text']}" for p in map(json.loads, lines)}
    rows = map(json.loads, (folder / "dev.jsonl").read_bytes().splitlines())
    questions = [row for row in rows if row["source"] == "musique"]
    supporting = [pid for question in questions for pid in question["relevant"]]
    assert len(supporting) == len(set(supporting)), "folds would share a supporting paragraph"
    if quick:
        questions = questions[:FOLDS]
        corpus = {pid: corpus[pid] for question in questions for pid in question["candidates"]}

    pids, runs = list(corpus), [word_runs(text) for text in corpus.values()]
    asked = [question["query"] for question in questions]
    vectors = embed([*corpus.values(), *asked], 8 if quick else TOKENS)
    passages, queries = vectors[: len(pids)], vectors[len(pids) :]
    found = (queries @ passages.T).topk(2 * PASSAGES).indices.tolist()
    grades = [grade_by_rule(question, pids) for question in questions]
    documents = [[pids.index(pid) for pid in graded] for graded in grades]
    d = passages[torch.tensor(documents)]

    def cosines(searches: list[list[int]]) -> Tensor:
        s = [[evidence(searches[q], i, runs) for i in own] for q, own in enumerate(documents)]
        return torch.einsum("qde,qdpe->qdp", d, passages[torch.tensor(s)])

    to_query, to_s = torch.einsum("qde,qe->qd", d, queries)[..., None], cosines(found)
    inputs = {
        WITHOUT_S: torch.zeros_like(to_s),
        WITH_S: to_s,
        OTHER_S: cosines(found[1:] + found[:1]),
    }
    return Pairs(
        torch.tensor([list(graded.values()) for graded in grades]),
        {name: torch.cat([to_query, rest], -1) for name, rest in inputs.items()},
        asked,
        [[corpus[pid] for pid in graded] for graded in grades],
    )


def embed(texts: list[str], length: int) -> Tensor:
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    vectors = torch.empty(len(texts), model.config.hidden_size)
    by_length = torch.tensor([len(text) for text in texts]).argsort(stable=True)
    with torch.no_grad():
        for batch in by_length.split(16):
            tokens = tokenizer(
                [texts[i] for i in batch],
                padding=True,
                truncation=True,
                max_length=length,
                return_tensors="pt",
            )
            states = model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
            vectors[batch] = normalize(states.sum(1))
    return vectors


def grade_by_rule(question: Row, pids: list[str]) -> dict[str, int]:
    others = [pid for pid in pids if pid not in question["candidates"]]
    grades = dict.fromkeys(random.Random(question["id"]).sample(others, UNLISTED), 0)
    grades |= dict.fromkeys(question["candidates"], 1)
    grades |= dict.fromkeys(question["relevant"], 2)
    grades[question["hops"][-1]["pid"]] = 3
    return dict(sorted(grades.items()))  # A pid is a hash, so the order says nothing.


def word_runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return set(zip(words, words[1:], words[2:], strict=False))


def evidence(found: list[int], document: int, runs: list[set[tuple[str, ...]]]) -> list[int]:
    """Return s: the first passages found, less the document and its near copies."""
    own = runs[document]
    kept = [p for p in found if len(own & runs[p]) < 0.8 * min(len(own), len(runs[p]))]
    assert document not in kept and len(kept) >= PASSAGES
    return kept[:PASSAGES]


def folds(pairs: Pairs) -> Iterator[tuple[Tensor, Tensor]]:
    """Yields the questions to train on and those to test."""
    questions = torch.randperm(len(pairs.grades))
    for test in questions.tensor_split(FOLDS):
        yield questions[~torch.isin(questions, test)], test


def standardise(x: Tensor, train: Tensor) -> Tensor:
    return (x - x[train].mean((0, 1))) / x[train].std((0, 1)).clamp(min=1e-6)


def new_head() -> nn.Module:
    return nn.Sequential(nn.Linear(1 + PASSAGES, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, GRADES))


def descend(head: nn.Module, loss: Callable[[], Tensor], steps: int) -> nn.Module:
    optimiser = torch.optim.AdamW(head.parameters(), lr=RATE)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
    return head


def fit(head: nn.Module, x: Tensor, y: Tensor, steps: int) -> nn.Module:
    """Gives a copy of the head, trained on the likelihood of the grades."""
    head = copy.deepcopy(head)
    return descend(head, lambda: cross_entropy(head(x).flatten(0, 1), y.flatten()), steps)
