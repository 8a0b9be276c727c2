"""AFRL's distillation: a small head on MiniLM embeddings learns a teacher's probabilities.

The teacher is a cross-encoder, which reads query and document together, and whose score a logistic
regression turns into probabilities of four grades. It reads data/multihop-qa under
$ASSAY_REFERENCE_DIR. docs/grader-losses.md has the results.
"""

import functools

import torch
from assay_rl.losses import distillation_loss
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from ._relevance import (
    GRADES,
    SEEDS,
    STEPS,
    TOKENS,
    WITH_S,
    descend,
    fit,
    folds,
    load,
    new_head,
    standardise,
)
from .harness import Experiment, Figures, Trial

TEACHER = "cross-encoder/ms-marco-MiniLM-L6-v2"
BEST, WORST = 7, 5  # documents kept of each question's, to spare the teacher and even the grades
MAJORITY, MEAN, HARD = "Majority label", "Teacher's mean", "Hard labels"
SOFT, WITH_GOLD = "Distillation", "Distillation with gold"


@functools.cache
def scored(quick: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Gives the student's features, the teacher's score and the grade, by question and document."""
    pairs = load(quick)
    order = pairs.grades.argsort(descending=True, stable=True)
    kept = torch.cat([order[:, :BEST], order[:, -WORST:]], 1)
    scores = []
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        tokenizer = AutoTokenizer.from_pretrained(TEACHER)
        model = AutoModelForSequenceClassification.from_pretrained(TEACHER)
        for query, documents, own in zip(pairs.queries, pairs.documents, kept, strict=True):
            tokens = tokenizer(
                [query] * len(own),
                [documents[i] for i in own],
                padding=True,
                truncation=True,
                max_length=8 if quick else TOKENS,
                return_tensors="pt",
            )
            scores.append(model(**tokens).logits)
    questions = torch.arange(len(kept))[:, None]
    features, grades = pairs.features[WITH_S][questions, kept], pairs.grades[questions, kept]
    return features, torch.stack(scores), grades


def learn(trial: Trial, x: Tensor, teacher: Tensor, gold: Tensor, unseen: Tensor) -> Tensor:
    """Gives the arm's logits for the unseen documents."""
    head, steps = new_head(), trial.size(STEPS)
    if trial.arm == MAJORITY:
        counts = teacher.argmax(-1).flatten().bincount(minlength=GRADES)
        return counts.log().expand(*unseen.shape[:2], -1)
    if trial.arm == MEAN:
        return teacher.mean((0, 1)).log().expand(*unseen.shape[:2], -1)
    if trial.arm == HARD:
        return fit(head, x, teacher.argmax(-1), steps)(unseen)
    x, teacher = x.flatten(0, 1), teacher.flatten(0, 1)
    known = gold.flatten() if trial.arm == WITH_GOLD else None
    return descend(head, lambda: distillation_loss(head(x), teacher, known), steps)(unseen)


def distil(trial: Trial) -> Figures:
    features, scores, gold = scored(trial.quick)
    student, teacher = torch.empty(2, *gold.shape, GRADES)
    for train, test in folds(load(trial.quick)):
        x, score = standardise(features, train), standardise(scores, train)
        regression = fit(nn.Linear(1, GRADES), score[train], gold[train], trial.size(STEPS))
        p = regression(score).softmax(-1).detach()
        teacher[test] = p[test]
        student[test] = learn(trial, x[train], p[train], gold[train], x[test]).detach()
    figures = {
        "agreement": (student.argmax(-1) == teacher.argmax(-1)).float().mean(),
        "accuracy": (student.argmax(-1) == gold).float().mean(),
    }
    if trial.arm != MAJORITY:  # One label is no distribution.
        gap = (student.softmax(-1) - teacher) @ torch.arange(float(GRADES))
        figures["KL"] = distillation_loss(
            student.flatten(0, 1), teacher.flatten(0, 1), temperature=1
        )
        figures["score error"] = gap.abs().mean()
    return figures


EXPERIMENTS = [
    Experiment(
        "A head on MiniLM embeddings against its teacher, on unseen questions",
        [MAJORITY, MEAN, HARD, SOFT, WITH_GOLD],
        SEEDS,
        distil,
        baselines=[MAJORITY, MEAN, HARD],
    )
]
