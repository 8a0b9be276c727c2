"""ConSPO against GRPO, each at its own best rate. docs/objectives-measured.md has the results."""

from collections.abc import Iterator

import torch
from assay_rl.losses import ConSPO, clipped_loss
from torch import Tensor

from ._policy import GROUP, PROMPTS, Batch, Policy, descend, entropy, some
from ._sums import IMITATION_STEPS, TASK, start
from .harness import Experiment, Figures, Trial

STEPS = 200
GRPO, CONSPO = "GRPO", "ConSPO"
GRID = (0.0003, 0.001, 0.003, 0.01)
PILOTS = {f"{arm} at {rate}": (arm, rate) for arm in (GRPO, CONSPO) for rate in GRID}
FIRST_PILOT_SEED = 100
RATES = {GRPO: 0.003, CONSPO: 0.003}  # Each is its arm's most accurate in the pilots.


def sides(policy: Policy, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """Gives the rollouts' scores, which of them passed and which failed, each [groups, GROUP]."""
    logps, passed = policy.logps(batch.rows), batch.column("passed").view(-1, GROUP)
    return ConSPO.scores(logps, torch.ones_like(logps)).view_as(passed), passed, ~passed


def loss(arm: str, policy: Policy, batch: Batch, progress: float) -> Tensor:
    if arm == CONSPO:
        return ConSPO().loss(*sides(policy, batch), progress)
    logps, advantages = policy.logps(batch.rows), batch.column("advantage").float()
    return clipped_loss(logps - logps.detach(), advantages, 0.2, torch.ones_like(logps)).mean()


def gap(policy: Policy, batch: Batch) -> float:
    """Gives the mean score of a pass less that of a failure, over the groups that have both."""
    scores, passed, failed = sides(policy, batch)
    above, below = ((scores.detach() * side).sum(1) / side.sum(1) for side in (passed, failed))
    return float((above - below).nanmean())


def learn(trial: Trial, arm: str, rate: float, seed: int) -> Figures:
    policy, train, test = start(seed, trial.size(IMITATION_STEPS))
    steps = trial.size(STEPS)

    def losses() -> Iterator[Tensor]:
        for step in range(steps):
            batch = TASK.roll_out(assay, policy, some(train, PROMPTS))
            yield loss(arm, policy, batch, step / steps)

    with TASK.service(pass_reward="task") as assay:
        before = TASK.roll_out(assay, policy, test)
        descend(policy, rate, losses())
        after = TASK.roll_out(assay, policy, test)
    accuracy = after.column("passed").float().mean()
    return {
        "accuracy, %": 100 * accuracy,
        "gain, points": 100 * (accuracy - before.column("passed").float().mean()),
        "gap, own rollouts": gap(policy, after),
        "gap, first rollouts": gap(policy, before),
        "entropy": entropy(policy(after.rows)),
    }


def pilot(trial: Trial) -> Figures:
    figures = learn(trial, *PILOTS[trial.arm], FIRST_PILOT_SEED + trial.seed)
    return {"accuracy, %": figures["accuracy, %"]}


def run(trial: Trial) -> Figures:
    return learn(trial, trial.arm, RATES[trial.arm], trial.seed)


EXPERIMENTS = [
    Experiment("Choosing each arm's learning rate, on other seeds", list(PILOTS), 3, pilot),
    Experiment("ConSPO against GRPO, at the chosen rates", [GRPO, CONSPO], 10, run),
]
