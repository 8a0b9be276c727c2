"""ETR's clip widths against fixed ones. docs/objectives-measured.md has the results."""

from collections.abc import Iterator
from statistics import fmean

import torch
from assay_rl.losses import clipped_loss
from torch import Tensor

from ._policy import PROMPTS, Batch, descend, entropy, some
from ._sums import IMITATION_STEPS, TASK, start
from .harness import Experiment, Figures, Trial

BATCHES, PASSES, RATE = 200, 4, 0.002
FIXED, HIGHER, SIGNED, MAGNITUDE = "0.2", "0.2/0.28", "ETR signed", "ETR magnitude"
KEYS = {SIGNED: {"clip": "signed"}, MAGNITUDE: {"clip": "magnitude"}}


def widths(arm: str, batch: Batch) -> Tensor:
    """Gives ε for each rollout. Only one bound acts on a rollout, so 0.2/0.28 is a width too."""
    if arm in KEYS:
        return batch.column("clip")
    return torch.where(batch.column("advantage") > 0, 0.28 if arm == HIGHER else 0.2, 0.2)


def run(trial: Trial) -> Figures:
    policy, train, test = start(trial.seed, trial.size(IMITATION_STEPS))
    clipped: list[float] = []

    def losses() -> Iterator[Tensor]:
        for _ in range(trial.size(BATCHES)):
            batch = TASK.roll_out(assay, policy, some(train, PROMPTS))
            advantages, clip = batch.column("advantage").float(), widths(trial.arm, batch)
            old = policy.logps(batch.rows).detach()
            for _ in range(PASSES):
                log_ratio = policy.logps(batch.rows) - old
                beyond = advantages.sign()[:, None] * log_ratio.expm1() > clip[:, None]
                clipped.append(float(beyond.float().mean()))
                yield clipped_loss(log_ratio, advantages, clip, torch.ones_like(old)).mean()

    with TASK.service(pass_reward="task", **KEYS.get(trial.arm, {})) as assay:
        before = TASK.roll_out(assay, policy, test)
        descend(policy, RATE, losses())
        after = TASK.roll_out(assay, policy, test)
    accuracy = after.column("passed").float().mean()
    return {
        "accuracy, %": 100 * accuracy,
        "gain, points": 100 * (accuracy - before.column("passed").float().mean()),
        "entropy": entropy(policy(after.rows)),
        "clipped, %": 100 * fmean(clipped),
    }


EXPERIMENTS = [
    Experiment(
        f"Clip widths, with {PASSES} optimiser steps on each batch",
        [FIXED, HIGHER, SIGNED, MAGNITUDE],
        10,
        run,
        baselines=[FIXED, HIGHER],
    )
]
