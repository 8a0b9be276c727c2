"""Stepwise-GRPO, SFT and their mix, on a synthetic relevance task with a rare rule.

A document is graded 0 if it is off the query's topic, 1 if it is on it, and 2 if complete too.
The rare rule: one from source 0 in year 0 is withdrawn, and graded 0 whatever it says.
docs/objectives-measured.md has the results.
"""

import functools
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import torch
from assay_rl.losses import Stepwise
from torch import Tensor

from ._policy import GROUP, PROMPTS, Batch, Policy, Task, descend, entropy, some
from .harness import Experiment, Figures, Trial

# A prompt's tokens, each one of WORDS. A document's style has no bearing on its grade.
QUERY, TOPIC, COMPLETE, SOURCE, YEAR, STYLE = FIELDS = range(6)
WORDS = ["0", "1", "2", "no", "yes", "partly"]
LABELS, NO = 3, WORDS.index("no")
CHECKPOINTS = ["on topic", "complete", "withdrawn"]
# What comes before each token of a response: the label, a verdict a checkpoint, the label again.
LAYOUT = ["{}", *(f"\n{name}: \\boxed{{{{{{}}}}}}" for name in CHECKPOINTS), "\n{}"]

EXPERTS, TESTS = 200, 2000
IMITATION_STEPS, IMITATION_RATE, STEPS, RATE = 100, 0.005, 200, 0.003
RL, SFT, MIX = "RL", "SFT", "Mix"


def draw(count: int, rare: bool = False) -> Tensor:
    """Gives prompts, half of them on topic. The rare rule decides 1 in 72, or if `rare`, all."""
    prompts = torch.randint(len(WORDS), (count, len(FIELDS)))
    other = prompts[:, QUERY] + torch.randint(1, len(WORDS), (count,))
    on_topic = (torch.rand(count) < 0.5) | rare
    prompts[:, TOPIC] = torch.where(on_topic, prompts[:, QUERY], other % len(WORDS))
    prompts[:, COMPLETE] %= 2
    if rare:
        prompts[:, [SOURCE, YEAR]] = 0
    return prompts


def solve(prompt: list[int]) -> list[int]:
    """Gives the tokens of the right response."""
    on_topic, complete = prompt[QUERY] == prompt[TOPIC], prompt[COMPLETE]
    withdrawn = prompt[SOURCE] == prompt[YEAR] == 0
    label = 1 + complete if on_topic and not withdrawn else 0
    return [label, NO + on_topic, NO + complete, NO + withdrawn, label]


def solved(prompts: Tensor) -> Tensor:
    return torch.tensor([prompt + solve(prompt) for prompt in prompts.tolist()])


def reference(prompt: list[int]) -> dict[str, Any]:
    label, *verdicts, _ = solve(prompt)
    return {"label": label, "checkpoints": [WORDS[verdict] for verdict in verdicts]}


def lines(response: list[int]) -> list[str]:
    return [line.format(WORDS[token]) for line, token in zip(LAYOUT, response, strict=True)]


TASK = Task(
    {"type": "judge_answer_first", "labels": WORDS[:LABELS], "checkpoints": CHECKPOINTS},
    reference,
    lambda response: "".join(lines(response)),
)


def token_advantages(batch: Batch) -> Tensor:
    """Gives each token the advantage of the span in which its line ends, [B, T]."""
    responses = batch.rows[:, len(FIELDS) :].tolist()
    return torch.tensor(
        [
            [
                next(span["value"] for span in rollout["span_advantages"] if end <= span["end"])
                for end in accumulate(map(len, lines(response)))
            ]
            for response, rollout in zip(responses, batch.rollouts, strict=True)
        ],
        dtype=torch.float32,
    )


def first_token(policy: Policy, rows: Tensor) -> tuple[float, float]:
    """Gives the accuracy in % and the entropy of the label, read as a server would read it."""
    logps = policy(rows)[:, 0, :LABELS].log_softmax(-1)
    return 100 * float((logps.argmax(-1) == rows[:, len(FIELDS)]).float().mean()), entropy(logps)


def run(added: int, trial: Trial) -> Figures:
    """`added` of the experts are chosen to show the rare rule. The rest come as prompts do."""
    experts = solved(torch.cat([draw(EXPERTS - added), draw(added, rare=True)]))
    usual, rare = solved(draw(TESTS)), solved(draw(TESTS, rare=True))
    policy = Policy(len(WORDS), len(FIELDS), len(LAYOUT))
    objective = Stepwise(sft_weight=0) if trial.arm == RL else Stepwise()
    mask = torch.ones(PROMPTS * GROUP, len(LAYOUT))
    weights = objective.weights(torch.arange(len(LAYOUT)).expand_as(mask) == 0, mask)

    def imitation(steps: int) -> Iterator[Tensor]:
        return (-policy.logps(some(experts, len(mask))).mean() for _ in range(steps))

    def reinforcement(steps: int) -> Iterator[Tensor]:
        with TASK.service(span_reward="task") as assay:
            for _ in range(steps):
                batch = TASK.roll_out(assay, policy, draw(PROMPTS))
                logps, shown = policy.logps(batch.rows), policy.logps(some(experts, len(mask)))
                advantages = token_advantages(batch)
                yield objective.loss(logps - logps.detach(), advantages, weights, shown, mask)

    descend(policy, IMITATION_RATE, imitation(trial.size(IMITATION_STEPS)))
    before, _ = first_token(policy, rare)
    descend(policy, RATE, (imitation if trial.arm == SFT else reinforcement)(trial.size(STEPS)))
    accuracy, spread = first_token(policy, usual)
    rare_accuracy, rare_spread = first_token(policy, rare)
    return {
        "rare rule, %": rare_accuracy,
        "its change, points": rare_accuracy - before,
        "all prompts, %": accuracy,
        "entropy, rare": rare_spread,
        "entropy, all": spread,
    }


EXPERIMENTS = [
    Experiment(title, [RL, SFT, MIX], 10, functools.partial(run, added), baselines=[RL, SFT])
    for title, added in {
        "Six of the experts are chosen to show the rare rule": 6,
        "The rule is as rare among the experts as among the prompts": 0,
    }.items()
]
