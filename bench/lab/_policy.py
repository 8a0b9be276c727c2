"""A very small policy, and the sampling and scoring that the objectives' experiments share.

A step of TRL takes 0.15 s however small the model, so these experiments have a loop of their own.
Rewards and advantages still come from the assay service, and losses from `assay_rl.losses`.
Shapes have B for rows, P for a prompt's tokens and T for a response's. Neither length varies.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from assay_rl import Assay, Rollout
from torch import Tensor, nn

from .harness import binary

PROMPTS, GROUP = 16, 8  # in a batch, and rollouts for each
WIDTH = 96


class Policy(nn.Module):  # type: ignore[misc, unused-ignore]
    """Predicts each token from the sum of those before it, each embedded by place and value."""

    def __init__(self, words: int, asked: int, written: int) -> None:
        super().__init__()
        self.words, self.asked, self.written = words, asked, written
        self.tokens = nn.Parameter(0.3 * torch.randn((asked + written) * words, WIDTH))
        self.places = nn.Parameter(0.3 * torch.randn(written, WIDTH))
        self.head = nn.Sequential(
            nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, words)
        )

    def _states(self, rows: Tensor) -> Tensor:
        """Gives the state after the prompt, and after each later token of the rows."""
        ids = rows + self.words * torch.arange(rows.size(1))
        sums = nn.functional.embedding(ids, self.tokens).cumsum(1)[:, self.asked - 1 :]
        return sums + self.places[: sums.size(1)]

    def forward(self, rows: Tensor) -> Tensor:
        """Gives each word's log-probability at each place: [B, P + T] to [B, T, words]."""
        return self.head(self._states(rows[:, :-1])).log_softmax(-1)

    def logps(self, rows: Tensor) -> Tensor:
        """Gives the log-probabilities of the rows' own responses, [B, T]."""
        return self(rows).gather(2, rows[:, self.asked :, None])[..., 0]

    def sample(self, prompts: Tensor) -> Tensor:
        """Gives each prompt with a response after it, [B, P + T]."""
        rows = prompts
        with torch.no_grad():
            for _ in range(self.written):
                chances = self.head(self._states(rows)[:, -1]).softmax(-1)
                rows = torch.cat([rows, chances.multinomial(1)], 1)
        return rows


@dataclass(frozen=True)
class Batch:
    """Sampled rows, group after group, and what assay gave each."""

    rows: Tensor
    rollouts: list[Rollout]

    def column(self, name: str) -> Tensor:
        rollouts: list[Any] = self.rollouts
        return torch.tensor([rollout[name] for rollout in rollouts])


@dataclass(frozen=True)
class Task:
    """A reward, and how a prompt's tokens become its reference and a response's its text."""

    reward: Mapping[str, Any]
    reference: Callable[[list[int]], Any]
    text: Callable[[list[int]], str]

    def service(self, **keys: str) -> Assay:
        """Gives a private server, with these keys under `advantage`. The reward is `task`."""
        binary()
        recipe = {"rewards": {"task": self.reward}, "advantage": {"estimator": "grpo"} | keys}
        return Assay(recipe, store="none")

    def roll_out(self, assay: Assay, policy: Policy, prompts: Tensor) -> Batch:
        """Samples a group for each prompt, and has it scored."""
        rows = policy.sample(prompts.repeat_interleave(GROUP, 0))
        responses = rows[:, policy.asked :].unflatten(0, (-1, GROUP)).tolist()
        results = assay.score(
            {
                "reference": self.reference(prompt),
                "responses": [{"text": self.text(each), "tokens": len(each)} for each in group],
            }
            for prompt, group in zip(prompts.tolist(), responses, strict=True)
        )
        rollouts = [rollout for result in results for rollout in result["rollouts"]]
        assert all(rollout["reward"] is not None for rollout in rollouts), "a score is missing"
        return Batch(rows, rollouts)


def descend(policy: Policy, rate: float, losses: Iterable[Tensor]) -> None:
    """Takes a step of Adam on each loss. They must be computed lazily, as by a generator."""
    optimiser = torch.optim.Adam(policy.parameters(), lr=rate, fused=True)
    for loss in losses:
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


def some(rows: Tensor, count: int) -> Tensor:
    """Draws rows, with replacement."""
    return rows[torch.randint(len(rows), (count,))]


def entropy(logps: Tensor) -> float:
    """Gives the mean entropy, in nats, of distributions along the last axis."""
    return float(-(logps.exp() * logps).sum(-1).mean().detach())
