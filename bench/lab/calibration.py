"""RAG-Match on small relevance graders: its calibration loss (phase 3), and its evidence.

It reads data/multihop-qa under $ASSAY_REFERENCE_DIR. docs/grader-losses.md has the results of the
first, and docs/relevance.md those of the second.
"""

import copy
from statistics import fmean

import torch
from assay_rl.losses import calibration_loss
from torch import Tensor, nn

from ._relevance import (
    OTHER_S,
    SEEDS,
    STEPS,
    WITH_S,
    WITHOUT_S,
    descend,
    fit,
    folds,
    load,
    new_head,
    standardise,
)
from .harness import Experiment, Figures, Trial

PUSH = 0.6  # the chance that a label under 3 is raised by one; the paper's bias is 0.56
CLEAN_STEPS = 100
NONE, PHASE_3, DPO, SFT, SHIFT = "No repair", "Calibration loss", "DPO", "SFT", "Shifted thresholds"


def neighbours(grades: Tensor) -> Tensor:
    coin = 2 * torch.randint_like(grades, 2) - 1
    return grades + torch.where(grades == 0, 1, torch.where(grades == 3, -1, coin))


def prefer(
    reference: nn.Module, x: Tensor, right: Tensor, wrong: Tensor, weight: float, steps: int
) -> nn.Module:
    """Gives a copy of the head, trained to prefer each right grade to a wrong one."""
    head, before = copy.deepcopy(reference), reference(x).log_softmax(-1).detach()

    def of(values: Tensor, grades: Tensor) -> Tensor:
        return values.gather(-1, grades[..., None]).flatten()

    def loss() -> Tensor:
        now = head(x).log_softmax(-1)
        h = now - before
        return calibration_loss(of(h, right), of(h, wrong), of(now, right), grade_weight=weight)

    return descend(head, loss, steps)


def expect(head: nn.Module, x: Tensor) -> Tensor:
    return head(x).softmax(-1).detach() @ torch.arange(4.0)


def to_grade(expected: Tensor, shift: float) -> Tensor:
    return (expected - shift).round().clamp(0, 3)


def best_shift(expected: Tensor, true: Tensor) -> float:
    def bias(shift: float) -> float:
        return abs(float((to_grade(expected, shift) - true).mean()))

    return min((i / 100 for i in range(-150, 151)), key=bias)


def measure(expected: Tensor, shift: float, true: Tensor) -> Figures:
    """Scores one question. Ranking is by the expected grade, so a shift cannot change it."""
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


def means(questions: list[Figures], *names: str) -> Figures:
    return {name: fmean(figures[name] for figures in questions) for name in names}


def repair(trial: Trial) -> Figures:
    """Trains on two thirds of the questions with raised labels, and repairs on the other third."""
    pairs, steps = load(trial.quick), trial.size(CLEAN_STEPS)
    y, tested = pairs.grades, []
    for train, test in folds(pairs):
        x = standardise(pairs.features[WITH_S], train)
        clean, noisy = train.tensor_split([len(train) // 3])
        raised = (y[noisy] + (torch.rand(y[noisy].shape) < PUSH)).clamp(max=3)
        head = fit(new_head(), x[noisy], raised, trial.size(STEPS))
        wrong = neighbours(y[clean])  # Drawn in every arm, so that their next folds are alike.
        if trial.arm in (PHASE_3, DPO):
            head = prefer(head, x[clean], y[clean], wrong, float(trial.arm == PHASE_3), steps)
        elif trial.arm == SFT:
            head = fit(head, x[clean], y[clean], steps)
        expected = expect(head, x)
        shift = best_shift(expected[clean], y[clean]) if trial.arm == SHIFT else 0
        tested += [measure(expected[q], shift, y[q]) for q in test]
    return means(tested, "bias", "over", "under", "accuracy", "NDCG@10")


def ground(trial: Trial) -> Figures:
    """Trains on the true grades, with the evidence that the arm names."""
    pairs = load(trial.quick)
    y, tested = pairs.grades, []
    for train, test in folds(pairs):
        x = standardise(pairs.features[trial.arm], train)
        expected = expect(fit(new_head(), x[train], y[train], trial.size(STEPS)), x)
        tested += [measure(expected[q], 0, y[q]) for q in test]
    return means(tested, "NDCG@10", "NDCG@1", "nPNR")


EXPERIMENTS = [
    Experiment(
        "Repairing a grader that learnt from raised labels",
        [NONE, PHASE_3, DPO, SFT, SHIFT],
        SEEDS,
        repair,
        baselines=[NONE, DPO, SFT, SHIFT],
    ),
    Experiment(
        "A grader with and without the evidence s",
        [WITHOUT_S, WITH_S, OTHER_S],
        SEEDS,
        ground,
        baselines=[WITHOUT_S, OTHER_S],
    ),
]
