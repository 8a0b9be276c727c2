"""Masked diffusion training with the Trainer of transformers.

    diffusion = MaskedDiffusion(tokenizer.mask_token_id, ppots=True, mirror=True)
    trainer = DiffusionTrainer(model, args, diffusion=diffusion, train_dataset=data)

docs/diffusion.md is the manual.
"""

import functools
import itertools
import random
from collections.abc import Iterator, Mapping
from typing import Any

from assay_rl.trainers._shared import require_hook, require_version

# Before the imports, so that an absent or unsupported package is what the error reports.
require_version("transformers", at_least="5.27", below="6")

import torch  # noqa: E402
from accelerate.utils import broadcast_object_list, gather_object  # noqa: E402
from transformers import Trainer, TrainerCallback  # noqa: E402

from assay_rl.losses import DiffusionNoise, MaskedDiffusion, masked_diffusion_loss  # noqa: E402
from assay_rl.trainers._checkpoint import KeepsState  # noqa: E402

__all__ = ["DiffusionTrainer"]

_PLACE = "assay_place"  # In a micro-batch: its first row's place, and the optimiser batch's size.
_PROBE_ROWS = 10
_IGNORED = -100


class DiffusionTrainer(KeepsState, Trainer):  # type: ignore[misc, unused-ignore]
    """A Trainer that masks each batch itself, and minimises the masked diffusion loss.

    Rows hold clean `input_ids`. Their `labels`, if any, are the same with -100 wherever a token
    must stay unmasked, as in the prompt.

    Args:
        model: A masked language model: each position's logits predict its own token.
        diffusion: The mask token, and the methods to use. The trainer probes for P-POTS.
        args, kwargs: Trainer's other arguments.
    """

    loss_is_scaled_for_ga = True

    def __init__(
        self, model: Any = None, *args: Any, diffusion: MaskedDiffusion, **kwargs: Any
    ) -> None:
        require_hook(Trainer, "_save_checkpoint", ["model", "trial"])
        require_hook(Trainer, "_load_optimizer_and_scheduler", ["checkpoint"])
        if not isinstance(diffusion, MaskedDiffusion):
            raise ValueError(f"diffusion is a MaskedDiffusion(mask_token_id), not {diffusion!r}")
        super().__init__(model, *args, **kwargs)
        if self.compute_loss_func or self.compute_metrics or self.args.label_smoothing_factor:
            raise ValueError(
                "DiffusionTrainer has its own loss and reports no predictions: "
                "leave out compute_loss_func, compute_metrics and label_smoothing_factor"
            )
        if self.get_tp_size() * self.get_cp_size() * self.get_sp_size() > 1:
            raise ValueError("DiffusionTrainer needs other rows on each process: use data parallel")
        self.diffusion = diffusion
        self._observed: list[tuple[int, float, float]] = []  # This step's places, losses and times.
        self._evaluated = 0
        self.add_callback(_Hooks(self))

    def get_batch_samples(
        self, epoch_iterator: Iterator[Any], num_batches: int, device: Any
    ) -> tuple[list[Any], None]:
        """Numbers the rows of an optimiser batch in the order in which one process reads them."""
        batches = list(itertools.islice(epoch_iterator, num_batches))
        if batches:
            ranks = self.accelerator.num_processes
            own = torch.tensor([len(batch["input_ids"]) for batch in batches], device=device)
            # Micro-batches are dealt round the processes, so sizes is [micro-batch × rank].
            sizes = self.accelerator.gather(own).view(ranks, -1).T.flatten().tolist()
            *firsts, total = itertools.accumulate(sizes, initial=0)
            own_firsts = firsts[self.accelerator.process_index :: ranks]
            for batch, first in zip(batches, own_firsts, strict=True):
                batch[_PLACE] = (first, total)
        return batches, None

    def compute_loss(
        self,
        model: Any,
        inputs: Mapping[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Any:
        """Gives the micro-batch's share of the mean over the optimiser batch."""
        ranks = self.accelerator.num_processes
        first, total = inputs.get(_PLACE, (0, ranks * len(inputs["input_ids"])))
        step = self.state.global_step
        noise = self.diffusion.sample(
            **_clean(inputs), seed=self.args.seed, step=step, first=first, total=total
        )
        logits = _logits(model, inputs, noise)
        losses = masked_diffusion_loss(logits, noise)
        if self.diffusion.ema and _PLACE in inputs:
            self._observed += zip(itertools.count(first), losses.tolist(), noise.t.tolist())
        # The processes' gradients are averaged, where their shares should be added.
        loss = self.diffusion.calm(losses, noise.t).sum() * ranks / total
        return (loss, {"logits": logits}) if return_outputs else loss

    def evaluation_loop(self, *args: Any, **kwargs: Any) -> Any:
        self._evaluated = 0
        return super().evaluation_loop(*args, **kwargs)

    def prediction_step(
        self, model: Any, inputs: Any, prediction_loss_only: bool, ignore_keys: Any = None
    ) -> tuple[torch.Tensor, None, None]:
        """Gives the plain loss, under masks that no method and no step changes."""
        inputs = self._prepare_inputs(inputs)
        rows = len(inputs["input_ids"])
        first = self._evaluated + rows * self.accelerator.process_index
        self._evaluated += rows * self.accelerator.num_processes
        noise = MaskedDiffusion(self.diffusion.mask_token_id).sample(
            **_clean(inputs), seed=0, step=-1, first=first, total=self._evaluated
        )
        with torch.no_grad(), self.compute_loss_context_manager():
            return masked_diffusion_loss(_logits(model, inputs, noise), noise).mean(), None, None

    def _probe(self) -> None:
        """Fits the density. Every process takes part, as a sharded model needs them all."""
        data, seed = self.train_dataset, self.args.seed
        if isinstance(data, torch.utils.data.IterableDataset):
            rows = list(itertools.islice(data, _PROBE_ROWS))
        else:
            chosen = random.Random(seed).sample(range(len(data)), min(_PROBE_ROWS, len(data)))
            rows = [data[i] for i in chosen]
        collate = self._get_collator_with_removed_columns(self.data_collator)
        inputs = self._prepare_inputs(collate(rows))
        self.model.eval()  # Each training step turns training mode on again.
        forward = functools.partial(_logits, self.model, inputs)
        size = self.args.per_device_train_batch_size
        self.diffusion.probe(forward, **_clean(inputs), seed=seed, batch_size=size)
        # Devices may round differently, and the strata need one density.
        self.diffusion.load_state_dict(broadcast_object_list([self.diffusion.state_dict()])[0])

    def _observe_step(self) -> None:
        rows = sorted(gather_object(self._observed))
        self._observed = []
        _, losses, t = torch.tensor(rows, dtype=torch.float64, device="cpu").T
        self.diffusion.observe(losses, t)

    def _set_signature_columns_if_needed(self) -> None:
        """Keeps `labels` for a model that takes none, whose prompts would otherwise be masked."""
        super()._set_signature_columns_if_needed()
        if "labels" not in self._signature_columns:
            self._signature_columns.append("labels")

    def _state_dict(self) -> dict[str, Any]:
        return self.diffusion.state_dict()

    def _load_state_dict(self, state: dict[str, Any]) -> None:
        self.diffusion.load_state_dict(state)


class _Hooks(TrainerCallback):  # type: ignore[misc, unused-ignore]
    def __init__(self, trainer: DiffusionTrainer) -> None:
        self._trainer = trainer

    def on_train_begin(self, *args: Any, **kwargs: Any) -> None:
        self._trainer._observed = []
        if self._trainer.diffusion.needs_probe:
            self._trainer._probe()

    def on_step_end(self, *args: Any, **kwargs: Any) -> None:
        if self._trainer.diffusion.ema:
            self._trainer._observe_step()


def _clean(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Gives a batch as the sampler's arguments."""
    tokens = inputs["input_ids"]
    if (labels := inputs.get("labels")) is None:  # DataCollatorForSeq2Seq gives None for none.
        labels = tokens
    if labels.shape != tokens.shape or ((labels != tokens) & (labels != _IGNORED)).any():
        raise ValueError(
            "labels must be input_ids, with -100 where a token stays unmasked: "
            "use a collator that only pads, such as DataCollatorForSeq2Seq"
        )
    mask = inputs.get("attention_mask")
    return {"tokens": tokens, "eligible": labels != _IGNORED, "attention_mask": mask}


def _logits(model: Any, inputs: Mapping[str, Any], noise: DiffusionNoise) -> torch.Tensor:
    """Runs both of MIRROR's masks in one pass, as DDP expects one pass for each backward."""
    batch = inputs["input_ids"].shape[:1]
    others = {
        name: value[noise.rows] if torch.is_tensor(value) and value.shape[:1] == batch else value
        for name, value in inputs.items()
        if name not in ("input_ids", "labels", _PLACE)
    }
    output = model(input_ids=noise.tokens, **others)
    if isinstance(output, Mapping):
        return output["logits"]
    return output if torch.is_tensor(output) else output[0]
