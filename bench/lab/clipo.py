"""Whether CLIPO's reward tells lucky rollouts from sound ones, on synthetic hidden states.

A state is its prompt's offset plus noise. A sound rollout adds one direction that all prompts
share; a lucky one passes without it. docs/objectives-measured.md has the results.
"""

import functools
from typing import NamedTuple

import torch
from assay_rl.losses import CLIPO, ContrastiveHead
from torch import Tensor

from .harness import Experiment, Figures, Trial

SIZE, GROUP = 64, 16
SIGNAL = 3.0  # the direction's length, where the offset and the noise are standard normal
LUCKY = 0.2  # of the rollouts that pass
STEPS, PROMPTS, TEST_PROMPTS = 200, 16, 400
UNTRAINED, TRAINED = "Untrained", "Trained"


class Groups(NamedTuple):
    hidden: Tensor
    passed: Tensor
    lucky: Tensor
    draws: Tensor


def draw(count: int, direction: Tensor) -> Groups:
    """Each group has a pass rate of its own, from 0.1 to 0.9."""
    passed = torch.rand(count, GROUP) < 0.1 + 0.8 * torch.rand(count, 1)
    lucky = passed & (torch.rand(count, GROUP) < LUCKY)
    hidden = torch.randn(count, 1, SIZE) + torch.randn(count, GROUP, SIZE)
    hidden += (passed & ~lucky)[..., None] * direction
    return Groups(hidden, passed, lucky, torch.rand(count, GROUP))


def auc(values: Tensor, sound: Tensor, lucky: Tensor) -> float:
    """Gives the chance that a sound rollout beats a lucky one of its group. A tie counts half."""
    order = (values[:, :, None] - values[:, None]).sign()
    return float(order[sound[:, :, None] & lucky[:, None]].mean() + 1) / 2


def run(settings: CLIPO, trial: Trial) -> Figures:
    direction = SIGNAL * torch.nn.functional.normalize(torch.randn(SIZE), dim=0)
    test = draw(trial.size(TEST_PROMPTS, 20), direction)
    head = ContrastiveHead(SIZE, settings, trial.seed)
    for _ in range(trial.size(STEPS) if trial.arm == TRAINED else 0):
        hidden, passed, _lucky, draws = draw(PROMPTS, direction)
        head.step(hidden, passed, ~passed, draws)

    rewards, losses, anchors = head.eval().step(test.hidden, test.passed, ~test.passed, test.draws)
    sound, lucky = anchors & ~test.lucky, anchors & test.lucky
    return {
        "AUC": auc(rewards, sound, lucky),
        "AUC without the floor": auc(-losses, sound, lucky),
        "floored, %": 100 * (rewards[anchors] <= settings.floor).float().mean(),
    }


EXPERIMENTS = [
    Experiment(
        f"Telling lucky rollouts from sound ones, under {settings.loss}",
        [UNTRAINED, TRAINED],
        10,
        functools.partial(run, settings),
    )
    for settings in (CLIPO(), CLIPO(loss="soft_nn"))
]
