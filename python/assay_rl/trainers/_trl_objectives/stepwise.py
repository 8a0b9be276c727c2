"""Stepwise-GRPO in TRL, with the experts' likelihood added to each micro-batch. Internal."""

import functools
import logging
import random
import statistics
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from accelerate.utils import gather_object
from torch.nn.utils.rnn import pad_sequence

from assay_rl import Recipe, losses
from assay_rl.trainers import _trl_roles
from assay_rl.trainers._shared import rollouts_of
from assay_rl.trainers._spans import label_tokens, place_spans
from assay_rl.trainers._trl_objectives.hooks import (
    Generation,
    Inputs,
    Objective,
    loss_mask,
)
from assay_rl.trainers._trl_ranks import own_part

_TOKENWISE_LOSSES = ("dapo", "grpo", "bnpo", "dr_grpo", "cispo", "sapo")
_UNSCORED = -100  # The label that transformers leaves out of a loss.

_log = logging.getLogger("assay_rl")


class _Expert(NamedTuple):
    ids: torch.Tensor
    written: int  # How many of them, at the end, are the completion.


class Stepwise(Objective):
    def __init__(self, trainer: Any, settings: losses.Stepwise, recipe: Recipe) -> None:
        super().__init__(trainer, recipe, "span_reward")
        args = trainer.args
        if args.loss_type not in _TOKENWISE_LOSSES or args.importance_sampling_level != "token":
            raise ValueError(
                "Stepwise needs a loss for each token: use importance_sampling_level='token', "
                f"and as loss_type one of {', '.join(_TOKENWISE_LOSSES)}"
            )
        if settings.sft_weight and not len(settings.experts):
            raise ValueError("Stepwise has no experts: give some rows, or set sft_weight=0")
        self._settings = settings
        self._size = settings.batch_size or args.per_device_train_batch_size
        labels = label_tokens(trainer._tokenizer, recipe)
        rows = settings.experts if settings.sft_weight else ()
        self._experts = [_expert(trainer, row, i, labels) for i, row in enumerate(rows)]
        self._step, self._passes = -1, 0

    def rows(self, generation: Generation) -> Inputs:
        mask = loss_mask(generation.batch)
        advantages, in_label, unplaced = torch.zeros(mask.shape), torch.zeros(mask.shape), 0
        rollouts = own_part(rollouts_of(generation.results))
        for row, (rollout, sample) in enumerate(zip(rollouts, generation.samples, strict=True)):
            into = advantages[row], in_label[row]
            try:
                place_spans(self.trainer._tokenizer, sample.ids, sample.completion, rollout, *into)
            except ValueError as error:
                # The policy can write anything, and one odd rollout must not end a run.
                _log.warning("Stepwise gives a rollout one advantage throughout, as %s", error)
                unplaced += 1
        self.log(unplaced=statistics.fmean(gather_object([unplaced / len(rollouts)])))

        # A positive weight can stand in the advantage. TRL then divides by the number of
        # tokens, which is the sum of the weights once their mean is 1.
        weights = self._settings.weights(in_label.to(mask.device).bool(), mask)
        totals = torch.stack([mask.sum(), weights.sum()])
        tokens, weight = self.trainer.accelerator.gather(totals[None]).sum(0)
        scale = tokens / weight if weight else 1
        return {"token_advantages": advantages.to(mask.device) * weights * scale}

    def loss(self, inner: Callable[[Any, Inputs], torch.Tensor], model: Any, inputs: Inputs) -> Any:
        # TRL trims the padding of its own tensors alone.
        advantages = inputs["token_advantages"][:, : inputs["completion_ids"].size(1)]
        loss = inner(model, inputs | {"advantages": advantages})
        if not (self._experts and self.trainer.model.training):
            return loss
        return loss + self._settings.sft_weight * self._expert_loss(model)

    def _expert_loss(self, model: Any) -> torch.Tensor:
        """Gives this pass's part of the mean loss over all the expert tokens of the step."""
        trainer, size = self.trainer, self._size
        ranks, device = trainer.accelerator.num_processes, trainer.accelerator.device
        if self._step != trainer.state.global_step:
            self._step, self._passes = trainer.state.global_step, 0
        first = self._step * trainer.args.gradient_accumulation_steps * ranks * size
        count = trainer.current_gradient_accumulation_steps * ranks * size
        of_step = [self._drawn(place) for place in range(first, first + count)]
        own = of_step[(self._passes * ranks + trainer.accelerator.process_index) * size :][:size]
        self._passes = (self._passes + 1) % trainer.current_gradient_accumulation_steps

        ids = pad_sequence([expert.ids for expert in own], batch_first=True).long()
        ends = torch.tensor([[len(expert.ids)] for expert in own])
        starts = ends - torch.tensor([[expert.written] for expert in own])
        places = torch.arange(ids.size(1))
        mean = model(
            input_ids=ids.to(device),
            attention_mask=(places < ends).long().to(device),
            labels=ids.masked_fill((places < starts) | (places >= ends), _UNSCORED).to(device),
            use_cache=False,
        ).loss
        self.log(sft_loss=trainer.accelerator.gather(mean.detach()).mean().item())
        share = sum(expert.written for expert in own) / sum(expert.written for expert in of_step)
        return mean * share * ranks  # Gradients are averaged over the ranks.

    def _drawn(self, place: int) -> _Expert:
        """Goes through the experts in an order that a resumed run takes up unchanged."""
        epoch, index = divmod(place, len(self._experts))
        return self._experts[_order(len(self._experts), self.trainer.args.seed, epoch)[index]]


@functools.lru_cache(maxsize=2)
def _order(count: int, seed: int, epoch: int) -> list[int]:
    return random.Random(f"{seed} {epoch}").sample(range(count), count)


def _expert(trainer: Any, row: Mapping[str, Any], index: int, labels: set[int]) -> _Expert:
    tokenizer = trainer._tokenizer
    match row:
        case {"prompt": str(prompt), "completion": str(completion)} if prompt:
            before = tokenizer.encode(prompt)
            after = tokenizer.encode(completion, add_special_tokens=False)
            if after[-1:] != [tokenizer.eos_token_id]:
                after.append(tokenizer.eos_token_id)
        case {"prompt": [_, *_] as prompt, "completion": [reply]}:
            before, after = _trl_roles.encode(trainer, [*prompt, reply])
        case _:
            raise ValueError(
                f"experts[{index}] needs a `prompt` and a `completion`: both text, or messages "
                "and one reply"
            )
    if labels and after[0] not in labels:
        raise ValueError(
            f"experts[{index}] starts with {tokenizer.decode(after[:1])!r}, which is no label: "
            "mend the row, or a chat template that puts something before a reply"
        )
    return _Expert(torch.tensor(before + after, dtype=torch.int32), len(after))
