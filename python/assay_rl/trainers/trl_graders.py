"""Training graders with TRL: AFRL's distillation on SFTTrainer, RAG-Match's calibration on DPO's.

Each adds one term, at the grade's token, to whatever loss TRL computes. docs/grader-losses.md is
the manual.
"""

import contextlib
import dataclasses
import functools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

# First, so that an absent or unsupported TRL is what the error reports.
import assay_rl.trainers.trl  # isort: skip  # noqa: F401

import torch
from datasets import Dataset
from trl import DPOTrainer, SFTTrainer
from trl.trainer.utils import FusedCausalLMOutput

from assay_rl.losses import _distillation
from assay_rl.trainers._shared import require_hook

__all__ = ["CalibratedDPOTrainer", "DistilledSFTTrainer"]

Row = Mapping[str, Any]

_IGNORED = -100
_TARGET_COLUMNS = ["grades", "probabilities", "gold"]
# Whether TRL's forward pass can score tokens other than the reply's own.
_SCORES_IDS = any(f.name == "score_log_probs" for f in dataclasses.fields(FusedCausalLMOutput))


class DistilledSFTTrainer(SFTTrainer):  # type: ignore[misc, unused-ignore]
    """An SFTTrainer that also fits the reply's first token to a teacher's probabilities.

    Its rows are those of `assay export targets`. The loss is

        sft_weight · TRL's loss + distillation_weight · `distillation_loss`

    Args:
        args, kwargs: As for SFTTrainer.
        distillation_weight: At 0, this is SFTTrainer.
        sft_weight: Only TRL's loss teaches the student to begin its reply with a label at all.
        temperature, gold_weight: As for `assay_rl.losses.distillation_loss`.
    """

    def __init__(
        self,
        *args: Any,
        distillation_weight: float = 1.0,
        sft_weight: float = 1.0,
        temperature: float = 2.0,
        gold_weight: float = 0.5,
        **kwargs: Any,
    ) -> None:
        require_hook(SFTTrainer, "get_batch_samples", ["epoch_iterator", "num_batches", "device"])
        _check_weights(distillation_weight=distillation_weight, sft_weight=sft_weight)
        _distillation.check_settings(temperature, gold_weight)
        self._distillation_weight, self._sft_weight = distillation_weight, sft_weight
        self._distil = functools.partial(
            _distillation.distillation_loss, temperature=temperature, gold_weight=gold_weight
        )
        self._grade_ids: dict[str, int] = {}
        super().__init__(*args, **kwargs)
        _check_prepared(self, self._grade_ids)
        self.data_collator: Any = functools.partial(_collate_targets, self.data_collator)

    def _prepare_dataset(
        self, dataset: Any, processing_class: Any, args: Any, packing: bool, *rest: Any
    ) -> Any:
        if packing or args.padding_free:
            raise ValueError("each row needs a line of its own: unset packing and padding_free")
        _check_columns(dataset, ["prompt", *_TARGET_COLUMNS], "assay export targets")
        dataset = super()._prepare_dataset(dataset, processing_class, args, packing, *rest)
        if not len(dataset):
            raise ValueError("no row has a reply within max_length: set max_length=None")
        if not self._grade_ids:
            row = dataset[0]
            before = row["prompt"]
            if not isinstance(before, str):
                before = processing_class.apply_chat_template(
                    before,
                    chat_template=self.chat_template,
                    add_generation_prompt=True,
                    tokenize=False,
                    **row.get("chat_template_kwargs", {}),
                )
            self._grade_ids = _token_ids(self._tokenizer, before, row["grades"])
        _check_rows(dataset, self._fault)
        return dataset

    def _fault(self, row: Row) -> str | None:
        grades, p = list(self._grade_ids), row["probabilities"] or []
        if row["grades"] != grades:
            return f"its grades are {row['grades']}, not {grades}: train on one scale at a time"
        if len(p) != len(grades) or None in p or min(p) < 0 or not 0 < sum(p) < math.inf:
            return f"its probabilities are {p}: give one for each of {grades}, and not all 0"
        if row["gold"] not in ("", None, *grades):
            return f'its gold is {row["gold"]!r}: give one of {grades}, or ""'
        first = next((i for i, label in enumerate(row["labels"]) if label != _IGNORED), 0)
        if first == 0:
            return "no prompt precedes its reply: set max_length=None and completion_only_loss=True"
        if row["labels"][first] not in self._grade_ids.values():
            said = self._tokenizer.decode(row["input_ids"][first : first + 4])
            return (
                f"its reply begins {said!r}, not with one of {grades}: use a chat template that "
                "puts nothing before the reply, such as a block for thinking"
            )
        return None

    def _set_signature_columns_if_needed(self) -> None:
        super()._set_signature_columns_if_needed()
        self._signature_columns: list[str] = sorted({*self._signature_columns, *_TARGET_COLUMNS})

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: Any) -> Any:
        """Counts the step's rows, as TRL counts its tokens, so that each weighs the same."""
        batches, tokens = super().get_batch_samples(epoch_iterator, num_batches, device)
        rows = torch.tensor([sum(len(batch["gold"]) for batch in batches)], device=device)
        self._rows_per_process = self.accelerator.gather(rows).float().mean()
        return batches, tokens

    def compute_loss(
        self,
        model: Any,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Any:
        inputs = dict(inputs)
        teacher, gold = inputs.pop("teacher"), inputs.pop("gold")
        labels = inputs["labels"]
        ids = labels.new_tensor(list(self._grade_ids.values()))
        rows = torch.arange(len(labels), device=labels.device)
        # Counted from the end, since prompt tuning puts tokens of its own before the first.
        at = (labels != _IGNORED).int().argmax(1) - labels.size(1)

        one_pass = _SCORES_IDS and self.label_smoother is None and self.compute_loss_func is None
        if one_pass:
            inputs["score_ids"] = ids.expand(*labels.shape, -1)
        with _outputs_of(model) as outputs:
            result = super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        if one_pass:
            logits = outputs[0].score_log_probs[rows, at]
        else:
            unlabelled = {key: value for key, value in inputs.items() if key != "labels"}
            logits = model(**unlabelled, logits_to_keep=at - 1).logits[rows, rows][:, ids]

        term = self._distil(logits, teacher, gold)
        _log(self, "distillation_loss", term)
        if self.model.training:
            term = term * len(rows) / self._rows_per_process
            if num_items_in_batch is None:  # Then Trainer divides by this.
                term = term * self.current_gradient_accumulation_steps
        loss = result[0] if return_outputs else result
        loss = self._sft_weight * loss + self._distillation_weight * term
        return (loss, result[1]) if return_outputs else loss


class CalibratedDPOTrainer(DPOTrainer):  # type: ignore[misc, unused-ignore]
    """A DPOTrainer that also raises the likelihood of the chosen reply's grade, and of it alone.

    Its rows are phase3.jsonl of `assay export teacher --method rag-match`. Under DPOConfig's
    default `loss_type`, the loss is `assay_rl.losses.calibration_loss`.

    Args:
        args, kwargs: As for DPOTrainer.
        grade_weight: The weight of the grade's likelihood. At 0, this is DPOTrainer.
    """

    def __init__(self, *args: Any, grade_weight: float = 1.0, **kwargs: Any) -> None:
        _check_weights(grade_weight=grade_weight)
        self._grade_weight = grade_weight
        self._grade_ids: dict[str, int] = {}
        super().__init__(*args, **kwargs)
        _check_prepared(self, self._grade_ids)

    def _prepare_dataset(self, dataset: Any, processing_class: Any, args: Any, *rest: Any) -> Any:
        _check_columns(dataset, ["chosen", "rejected"], "assay export teacher --method rag-match")
        self._grade_ids = _token_ids(self._tokenizer, '{"grade":', list("0123"))
        dataset = super()._prepare_dataset(dataset, processing_class, args, *rest)
        if not len(dataset):
            raise ValueError("no row has a reply within max_length: set max_length=None")
        _check_rows(dataset, functools.partial(self._fault, args.max_length or math.inf))
        return dataset

    def _fault(self, max_length: float, row: Row) -> str | None:
        reply = row["chosen_ids"]
        text = functools.partial(self._tokenizer.decode, skip_special_tokens=True)
        at = max((i for i, t in enumerate(reply) if t in self._grade_ids.values()), default=0)
        if not re.search(r"grade\W*$", text(reply[:at])) or re.search(r"\w", text(reply[at + 1 :])):
            return (
                f"its chosen reply ends {text(reply[-8:])!r}: "
                'it must end like "grade":2}, with the digit a token by itself'
            )
        if (length := len(row["prompt_ids"]) + len(reply)) > max_length:
            return f"it has {length} tokens, and would be cut to {max_length}: set max_length=None"
        return None

    def compute_loss(
        self,
        model: Any,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Any:
        with _outputs_of(model) as outputs:
            result = super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        chosen, _ = inputs["input_ids"].chunk(2)
        real, _ = inputs["attention_mask"].bool().chunk(2)
        is_grade = real & torch.isin(chosen, chosen.new_tensor(list(self._grade_ids.values())))
        at = -1 - is_grade.flip(1).int().argmax(1)  # The last one, counted from the end.
        term = -outputs[0].log_probs[torch.arange(len(at), device=at.device), at].mean()
        _log(self, "grade_loss", term)
        # A mean over the micro-batch's pairs, like TRL's, so accumulation treats the two alike.
        loss = (result[0] if return_outputs else result) + self._grade_weight * term
        return (loss, result[1]) if return_outputs else loss


def _token_ids(tokenizer: Any, before: str, labels: Sequence[str]) -> dict[str, int]:
    """Gives each label's token where it follows `before`: alone, it may be spelt with others."""
    start = tokenizer.encode(before, add_special_tokens=False)
    ids: dict[str, int] = {}
    for label in labels:
        *head, last = tokenizer.encode(f"{before}{label}", add_special_tokens=False)
        if head != start or last == tokenizer.unk_token_id or last in ids.values():
            raise ValueError(
                f"the label {label!r} is not one token of its own after {before[-20:]!r}: "
                "use labels that are, such as single digits, or another model"
            )
        ids[label] = last
    return ids


def _collate_targets(collate: Callable[[Any], Any], rows: Sequence[Row]) -> dict[str, Any]:
    places = {grade: i for i, grade in enumerate(rows[0]["grades"])}
    gold = [places.get(row["gold"], _distillation.UNKNOWN) for row in rows]
    return {
        **collate([{k: v for k, v in row.items() if k not in _TARGET_COLUMNS} for row in rows]),
        "teacher": torch.tensor([row["probabilities"] for row in rows], dtype=torch.float32),
        "gold": torch.tensor(gold),
    }


@contextlib.contextmanager
def _outputs_of(model: Any) -> Iterator[list[Any]]:
    """Collects the model's outputs, which TRL does not return, so that one pass serves both."""
    outputs: list[Any] = []
    with model.register_forward_hook(lambda _model, _inputs, output: outputs.append(output)):
        yield outputs


def _log(trainer: Any, name: str, term: torch.Tensor) -> None:
    mode = "train" if trainer.model.training else "eval"
    trainer._metrics[mode][name].append(trainer.accelerator.gather(term.detach()).mean().item())


def _check_weights(**weights: float) -> None:
    for name, weight in weights.items():
        if not 0 <= weight < math.inf:
            raise ValueError(f"{name} is {weight}: give a number from 0 up, such as 1")


def _check_columns(dataset: Any, columns: Sequence[str], command: str) -> None:
    if not isinstance(dataset, Dataset):
        raise ValueError("every row is checked before training: load the data without streaming")
    for column in columns:
        if column not in dataset.column_names:
            raise ValueError(f"the data has no column {column!r}: use the rows of `{command}`")


def _check_rows(dataset: Any, fault: Callable[[Row], str | None]) -> None:
    for i, row in enumerate(dataset):
        if problem := fault(row):
            raise ValueError(f"row {row.get('id', i)!r}: {problem}")


def _check_prepared(trainer: Any, grade_ids: Mapping[str, int]) -> None:
    if not grade_ids:
        raise ValueError(
            "the grades are found as text is prepared: no skip_prepare_dataset or images"
        )
    parallelism = trainer.accelerator.parallelism_config
    if any(getattr(parallelism, name, False) for name in ("cp_enabled", "sp_enabled")):
        raise ValueError("each row must be whole: turn off context and sequence parallelism")
