"""Training next-query prediction with TRL. docs/next-query.md is the manual.

TRL makes one row of each rollout, which here is its last turn. The turns before it are generated
first, and join the batch as rows of their own with the same advantage.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

# First, so that an absent or unsupported TRL is what the error reports.
from assay_rl.trainers.trl import AssayGRPOTrainer  # isort: skip

import torch
from accelerate.utils import gather_object
from trl import GRPOTrainer

from assay_rl import Assay, Rollout
from assay_rl.trainers import _dialogue, _trl_roles
from assay_rl.trainers._shared import require_hook
from assay_rl.trainers._trl_groups import Sample

__all__ = ["NextQueryTrainer"]


@dataclass
class _Past:
    """A rollout before its last turn."""

    memory: str = ""
    replies: list[dict[str, Any]] = field(default_factory=list)
    ids: list[tuple[list[int], list[int]]] = field(default_factory=list)  # prompt, completion


class NextQueryTrainer(AssayGRPOTrainer):
    """Trains a policy to predict a user's next message, for the reward `next_query`.

    A row's `prompt` is the dialogue so far, as messages, and its reference is the next query.

    Args:
        model: As for GRPOTrainer.
        assay: The client.
        history: "full" shows the whole dialogue in one call, which is the first stage. "memory"
            shows one turn at a time with the policy's own notes, which is the second.
        memory: The size of the memory, in tokens.
        average_turns: Divide each advantage by its rollout's number of turns, so that a long
            dialogue weighs no more than a short one.
        kwargs: AssayGRPOTrainer's other arguments.
    """

    def __init__(
        self,
        model: Any,
        assay: Assay,
        *,
        history: Literal["memory", "full"] = "memory",
        memory: int = 1500,
        average_turns: bool = False,
        **kwargs: Any,
    ) -> None:
        require_hook(GRPOTrainer, "_generate", ["prompts"])
        if history not in ("memory", "full"):
            raise ValueError(f'history is "memory" or "full", not {history!r}')
        if memory < 1:
            raise ValueError(f"memory is a number of tokens, 1 or more, not {memory!r}")
        for name in ("roles", "objective", "tools", "rollout_func", "environment_factory"):
            if kwargs.get(name):
                raise ValueError(f"{name} cannot be combined with a dialogue's turns: leave it out")
        if history == "memory" and getattr(kwargs.get("args"), "use_vllm", False):
            raise ValueError('history="memory" generates with transformers only: unset use_vllm')
        super().__init__(model, assay, **kwargs)
        if history == "memory" and self.beta != 0 and self.ref_model is None:
            raise ValueError("turns with beta need a reference model, which PEFT lacks: use beta=0")
        self._history, self._memory, self._average_turns = history, memory, average_turns
        self._pasts: list[_Past] = []
        self._outcomes: Sequence[Rollout] = ()

    def _generate(self, prompts: list[Any]) -> Any:
        dialogues = [_dialogue.turns_of(prompt) for prompt in prompts]
        self._pasts = [_Past() for _ in prompts]
        if self._history == "memory":
            for turn in range(max(gather_object([len(d) for d in dialogues])) - 1):
                self._read_turn(dialogues, turn)
            dialogues = [dialogue[-1:] for dialogue in dialogues]
        return super()._generate(
            [
                _dialogue.prompt(past.memory, dialogue, last=True)
                for past, dialogue in zip(self._pasts, dialogues, strict=True)
            ]
        )

    def _read_turn(self, dialogues: Sequence[Sequence[_dialogue.Turn]], turn: int) -> None:
        """Updates the memory of each rollout for which this turn is not yet the last."""
        going = [(p, d) for p, d in zip(self._pasts, dialogues, strict=True) if turn < len(d) - 1]
        prompts = [_dialogue.prompt(past.memory, [d[turn]], last=False) for past, d in going]
        # Processes generate in step, and gather tensors of one size.
        idle = max(gather_object([len(going)])) - len(going)
        prompts += [_dialogue.prompt("", [], last=False)] * idle
        prompt_ids, completion_ids, _, completions, *_ = super()._generate(prompts)
        for i, (past, _) in enumerate(going):
            [reply] = completions[i]
            past.memory = _dialogue.remember(past.memory, reply, self._memory)
            past.replies.append(reply)
            past.ids.append((prompt_ids[i], completion_ids[i]))

    def _take_samples(self, batch: Any) -> list[Sample]:
        return [
            replace(
                sample,
                completion=[*past.replies, *sample.completion],
                tokens=sample.tokens + sum(len(completion) for _, completion in past.ids),
            )
            for sample, past in zip(super()._take_samples(batch), self._pasts, strict=True)
        ]

    def _loss_inputs(self, rollouts: Sequence[Rollout]) -> dict[str, torch.Tensor]:
        self._outcomes = rollouts
        inputs = super()._loss_inputs(rollouts)
        if self._average_turns:
            turns = inputs["advantages"].new_tensor([len(past.ids) + 1 for past in self._pasts])
            inputs["advantages"] /= turns
        return inputs

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        batch = super()._generate_and_score_completions(inputs)
        if not self.model.training:
            return batch
        # A rollout with no reward is left out of the loss, its KL term included.
        scored = [outcome["reward"] is not None for outcome in self._outcomes]
        mask = batch["completion_mask"]
        batch["tool_mask"] = mask * mask.new_tensor(scored)[:, None]
        rows = [
            _trl_roles.Row(prompt, completion, advantage)
            for past, advantage, counts in zip(
                self._pasts, batch["advantages"].tolist(), scored, strict=True
            )
            for prompt, completion in past.ids
            if counts
        ]
        if most := max(gather_object([len(rows)])):
            joined = _trl_roles.with_rows(self, batch, rows, most)
            if others := sorted(batch.keys() - joined.keys() - {_trl_roles.TOKENS}):
                raise ValueError(f"turns cannot be trained in a batch that has {others[0]!r}")
            batch |= joined
        tokens = self.accelerator.gather(batch["tool_mask"].sum()).sum()
        return batch | {_trl_roles.TOKENS: tokens.clamp(min=1)}
