"""Train small relevance graders, to try RAG-Match's evidence and its calibration (phase 3).

    ASSAY_REFERENCE_DIR=FOLDER python bench/relevance/graders.py

FOLDER holds data/multihop-qa. It needs torch and transformers. A grader is a small head on the
cosines of frozen MiniLM embeddings. Each seed deals the questions into folds, so every question is
tested once a seed by graders that never saw it. A question's figures are its means over the seeds,
and intervals are the 95% bootstrap over questions.
"""

import copy
import gzip
import json
import math
import os
import random
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, logsigmoid, normalize
from transformers import AutoModel, AutoTokenizer

MODEL, TOKENS = "sentence-transformers/all-MiniLM-L6-v2", 128
SEEDS, FOLDS = 5, 5
PASSAGES = 5  # in s, as in the relevance reward
UNLISTED = 10  # documents of grade 0 for each question
PUSH = 0.6  # the chance that a label under 3 is raised by one; the paper's bias is 0.56
HIDDEN, RATE, STEPS, CLEAN_STEPS, BETA = 16, 0.01, 300, 100, 0.1

Row = dict[str, Any]
Figures = dict[str, float]
Results = dict[str, dict[int, list[Figures]]]  # [grader][question][seed]
Trial = Iterator[tuple[str, Tensor, float]]  # a name, the expected grades, the thresholds' shift


@dataclass
class Pairs:
    """Tensors by question and document. Features are cosines: the query's, then those of s."""

    grades: Tensor
    features: dict[str, Tensor]


def phase3_loss(h_right: Tensor, h_wrong: Tensor, log_right: Tensor) -> Tensor:
    return (-logsigmoid(BETA * (h_right - h_wrong)) - log_right).mean()


def embed(texts: list[str]) -> Tensor:
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    vectors = torch.empty(len(texts), model.config.hidden_size)
    by_length = torch.tensor([len(text) for text in texts]).argsort(stable=True)
    with torch.no_grad():
        for batch in by_length.split(16):
            tokens = tokenizer(
                [texts[i] for i in batch],
                padding=True,
                truncation=True,
                max_length=TOKENS,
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


def load(folder: Path) -> Pairs:
    with gzip.open(folder / "corpus.jsonl.gz") as lines:
        corpus = {p["pid"]: f"{p['title']}\n{p['text']}" for p in map(json.loads, lines)}
    rows = map(json.loads, (folder / "dev.jsonl").read_bytes().splitlines())
    questions = [row for row in rows if row["source"] == "musique"]
    supporting = [pid for question in questions for pid in question["relevant"]]
    assert len(supporting) == len(set(supporting)), "folds would share a supporting paragraph"

    pids, runs = list(corpus), [word_runs(text) for text in corpus.values()]
    vectors = embed([*corpus.values(), *(question["query"] for question in questions)])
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
        "without s": torch.zeros_like(to_s),
        "with s": to_s,
        "with another query's s": cosines(found[1:] + found[:1]),
    }
    return Pairs(
        torch.tensor([list(graded.values()) for graded in grades]),
        {name: torch.cat([to_query, rest], -1) for name, rest in inputs.items()},
    )


def standardise(x: Tensor, train: Tensor) -> Tensor:
    return (x - x[train].mean((0, 1))) / x[train].std((0, 1)).clamp(min=1e-6)


def descend(head: nn.Module, loss: Callable[[], Tensor], steps: int) -> nn.Module:
    optimiser = torch.optim.AdamW(head.parameters(), lr=RATE)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
    return head


def fit(head: nn.Module, x: Tensor, y: Tensor, steps: int) -> nn.Module:
    """Return a copy of the head, trained on the likelihood of the grades."""
    head = copy.deepcopy(head)
    return descend(head, lambda: cross_entropy(head(x).flatten(0, 1), y.flatten()), steps)


def phase3(reference: nn.Module, x: Tensor, y: Tensor) -> nn.Module:
    """Return a copy of the head, trained to prefer each true grade to one next to it."""
    head, before = copy.deepcopy(reference), reference(x).log_softmax(-1).detach()
    right = y[..., None]
    coin = 2 * torch.randint_like(right, 2) - 1
    wrong = right + torch.where(right == 0, 1, torch.where(right == 3, -1, coin))

    def loss() -> Tensor:
        now = head(x).log_softmax(-1)
        h = now - before
        return phase3_loss(h.gather(-1, right), h.gather(-1, wrong), now.gather(-1, right))

    return descend(head, loss, CLEAN_STEPS)


def new_head() -> nn.Module:
    return nn.Sequential(nn.Linear(1 + PASSAGES, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, 4))


def expect(head: nn.Module, x: Tensor) -> Tensor:
    return head(x).softmax(-1).detach() @ torch.arange(4.0)


def to_grade(expected: Tensor, shift: float) -> Tensor:
    return (expected - shift).round().clamp(0, 3)


def try_evidence(pairs: Pairs, train: Tensor) -> Trial:
    start = new_head()
    for name, features in pairs.features.items():
        x = standardise(features, train)
        yield name, expect(fit(start, x[train], pairs.grades[train], STEPS), x), 0


def try_calibration(pairs: Pairs, train: Tensor) -> Trial:
    """Train on two thirds of the questions with raised labels, and repair on the other third."""
    x, y = standardise(pairs.features["with s"], train), pairs.grades
    clean, noisy = train.tensor_split([len(train) // 3])
    raised = (y[noisy] + (torch.rand(y[noisy].shape) < PUSH)).clamp(max=3)
    head = fit(new_head(), x[noisy], raised, STEPS)
    expected = expect(head, x)

    def bias(shift: float) -> float:
        return abs(float((to_grade(expected[clean], shift) - y[clean]).mean()))

    yield "raised labels", expected, 0
    yield "then phase 3", expect(phase3(head, x[clean], y[clean]), x), 0
    yield "then likelihood alone", expect(fit(head, x[clean], y[clean], CLEAN_STEPS), x), 0
    yield "then shifted thresholds", expected, min((i / 100 for i in range(-150, 151)), key=bias)


def measure(expected: Tensor, shift: float, true: Tensor) -> Figures:
    """Score one question. Ranking is by the expected grade, so a shift cannot change it."""
    gains, discounts = 2.0**true - 1, 1 / torch.arange(2.0, len(true) + 2).log2()
    got = (gains[expected.argsort(descending=True, stable=True)] * discounts).cumsum(0)
    ideal = (gains.sort(descending=True).values * discounts).cumsum(0)
    order = (expected[:, None] - expected)[true[:, None] > true]
    error = to_grade(expected, shift) - true
    figures = {
        "NDCG@1": got[0] / ideal[0],
        "NDCG@10": got[9] / ideal[9],
        "nPNR": (order > 0).sum() / (order != 0).sum(),
        "over": (error > 0).float().mean(),
        "under": (error < 0).float().mean(),
        "accuracy": (error == 0).float().mean(),
        "bias": error.mean(),
    }
    return {name: float(value) for name, value in figures.items()}


def cross_validate(pairs: Pairs, trial: Callable[[Pairs, Tensor], Trial]) -> Results:
    results: Results = defaultdict(lambda: defaultdict(list))
    for seed in range(SEEDS):
        torch.manual_seed(seed)
        questions = torch.randperm(len(pairs.grades))
        for test in questions.tensor_split(FOLDS):
            for name, expected, shift in trial(pairs, questions[~torch.isin(questions, test)]):
                for q in test.tolist():
                    results[name][q].append(measure(expected[q], shift, pairs.grades[q]))
    return results


def estimate(values: list[float], sign: str = "") -> str:
    draws = random.Random(0)
    means = sorted(fmean(draws.choices(values, k=len(values))) for _ in range(2000))
    return f"{fmean(values):{sign}.3f} ({means[50]:{sign}.3f} to {means[-51]:{sign}.3f})"


def table(results: Results, metrics: list[str], differences: list[tuple[str, str]]) -> None:
    """Print each grader's means, then the paired differences."""

    def values(name: str, metric: str) -> list[float]:
        return [fmean(f[metric] for f in seeds) for _, seeds in sorted(results[name].items())]

    def gaps(a: str, b: str, metric: str) -> list[float]:
        return [x - y for x, y in zip(values(a, metric), values(b, metric), strict=True)]

    print("\n| Grader |", " | ".join(metrics), "|")
    print("|---" * (1 + len(metrics)) + "|")
    for name in results:
        print(f"| {name} |", " | ".join(estimate(values(name, m)) for m in metrics), "|")
    for a, b in differences:
        print(f"| {a} less {b} |", " | ".join(estimate(gaps(a, b, m), "+") for m in metrics), "|")


def main() -> None:
    worked = phase3_loss(*torch.tensor([2, -1, math.log(0.7)]))
    assert f"{worked:.4f}" == "0.9110", worked
    reference = os.environ.get("ASSAY_REFERENCE_DIR")
    if not reference:
        sys.exit("Set ASSAY_REFERENCE_DIR to the folder that holds data/multihop-qa.")
    torch.set_num_threads(1)
    os.environ["TOKENIZERS_PARALLELISM"] = "false"

    pairs = load(Path(reference, "data", "multihop-qa"))
    counts = pairs.grades.flatten().bincount().tolist()
    print(f"{len(pairs.grades)} questions; documents of grades 0 to 3: {counts}")
    table(
        cross_validate(pairs, try_evidence),
        ["NDCG@10", "NDCG@1", "nPNR"],
        [("with s", "without s"), ("with s", "with another query's s")],
    )
    others = "raised labels", "then likelihood alone", "then shifted thresholds"
    table(
        cross_validate(pairs, try_calibration),
        ["bias", "over", "under", "accuracy", "NDCG@10"],
        [("then phase 3", other) for other in others],
    )


if __name__ == "__main__":
    main()
