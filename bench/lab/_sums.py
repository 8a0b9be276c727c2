"""Adding four digits modulo 5, by way of running totals. Only the last total is checked.

    prompt 2 4 3 4      response 2 1 4 #### 3

It is the task of examples/trl/toy.py with lengths fixed, which spares a tokenizer and padding.
"""

import copy
import functools
from typing import NamedTuple

import torch
from torch import Tensor

from ._policy import Policy, Task, descend, some

MODULUS, TERMS = 5, 4
HELD_OUT = 125  # of the 625 prompts
IMITATION_STEPS, IMITATION_RATE = 150, 0.005


def _answer(terms: list[int]) -> str:
    return str(sum(terms) % MODULUS)


def _text(totals: list[int]) -> str:
    return " ".join(map(str, [*totals[:-1], "####", totals[-1]]))


TASK = Task({"type": "math"}, _answer, _text)


class Start(NamedTuple):
    """A policy that has briefly imitated solutions to `train`, and has never seen `test`."""

    policy: Policy
    train: Tensor
    test: Tensor


def start(seed: int, steps: int) -> Start:
    """Gives every arm of a seed the same start, and PyTorch's generator in the same state."""
    begun, generator = _imitate(seed, steps)
    torch.set_rng_state(generator)
    return copy.deepcopy(begun)


@functools.cache
def _imitate(seed: int, steps: int) -> tuple[Start, Tensor]:
    torch.manual_seed(seed)
    prompts = torch.cartesian_prod(*[torch.arange(MODULUS)] * TERMS)
    test, train = prompts[torch.randperm(len(prompts))].tensor_split([HELD_OUT])
    solved = torch.cat([train, train.cumsum(1) % MODULUS], 1)
    policy = Policy(MODULUS, TERMS, TERMS)
    descend(policy, IMITATION_RATE, (-policy.logps(some(solved, 64)).mean() for _ in range(steps)))
    return Start(policy, train, test), torch.get_rng_state()
