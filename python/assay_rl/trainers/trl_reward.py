"""Training a reward model with TRL, and with DIR's penalty on a bias such as length.

    trainer = DebiasedRewardTrainer(model, bias="length", args=config, train_dataset=pairs)

docs/debias.md is the manual.
"""

import contextlib
import math
import statistics
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from assay_rl.trainers._shared import require_hook, require_trl

# Before the imports, so that an absent or unsupported TRL is what the error reports.
require_trl()

import torch  # noqa: E402
from datasets import Dataset  # noqa: E402
from torch import Tensor, nn  # noqa: E402
from trl import RewardTrainer  # noqa: E402

from assay_rl.losses._debias import BiasProbe, club  # noqa: E402
from assay_rl.trainers import _biases  # noqa: E402
from assay_rl.trainers._checkpoint import KeepsState  # noqa: E402

__all__ = ["DebiasedRewardTrainer"]

_GAP = "assay_bias_gap"  # The column that we add. A pair's label is whether it is above 0.
_FEWEST_PAIRS = 8
_HEAD_NAMES = {"score", "classifier", "classification_head"}


class DebiasedRewardTrainer(KeepsState, RewardTrainer):  # type: ignore[misc, unused-ignore]
    """A RewardTrainer that adds `bias_weight` times DIR's estimate of information to TRL's loss.

    Each estimate spans one batch of every process. The probe is no part of the model.

    Args:
        model: As for RewardTrainer.
        bias: "length", "flattery" or "format"; or a function from a response's text to a number;
            or a column whose number is above 0 where the chosen side has more of the attribute.
        bias_weight: The paper's lambda. At 0 the probe only watches.
        probe: Keywords for `assay_rl.losses.BiasProbe`, such as `lr` and `hidden`.
        kwargs: RewardTrainer's other arguments.
    """

    def __init__(
        self,
        model: Any,
        *,
        bias: str | Callable[[str], float],
        bias_weight: float = 1.0,
        probe: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        for hook, parameters in {
            "_prepare_dataset": ["dataset", "processing_class", "args", "dataset_name"],
            "_set_signature_columns_if_needed": [],
            "_save_checkpoint": ["model", "trial"],
            "_load_optimizer_and_scheduler": ["checkpoint"],
        }.items():
            require_hook(RewardTrainer, hook, parameters)
        if not (isinstance(bias, str) or callable(bias)):
            raise ValueError(f'bias must be a name or a function, not {bias!r}: try "length"')
        if not 0 <= bias_weight < math.inf:
            raise ValueError(f"bias_weight must be 0 or more, not {bias_weight}: try 1")
        self._bias, self._bias_weight = bias, bias_weight
        super().__init__(model, **kwargs)

        self.data_collator: Any = _WithGaps(self.data_collator)
        self._heads = _heads(self.model)
        settings: dict[str, Any] = {"seed": self.args.seed, **(probe or {})}
        self._probe = BiasProbe(self._heads[0].in_features, **settings).to(self.args.device)
        # The gaps in reward and in the attribute, of each pair since the last log.
        self._gaps: dict[str, list[list[float]]] = {"train": [], "eval": []}
        self._warned_of_one_label = False
        if bias_weight:
            self._refuse_idle_penalty()

    def _refuse_idle_penalty(self) -> None:
        replicas = self.accelerator.num_processes // getattr(self, "_tp_size", 1)
        if (pairs := self.args.per_device_train_batch_size * replicas) < _FEWEST_PAIRS:
            raise ValueError(
                f"an estimate needs {_FEWEST_PAIRS} pairs, and a batch over all processes has "
                f"{pairs}: raise per_device_train_batch_size; gradient accumulation does not help"
            )
        in_head = {id(each) for head in self._heads for each in head.parameters()}
        if not any(p.requires_grad and id(p) not in in_head for p in self.model.parameters()):
            raise ValueError(
                "only the reward head is trainable, and the penalty acts on what lies under it: "
                "unfreeze a layer, or add an adapter"
            )
        data = self.train_dataset
        if isinstance(data, Dataset) and len({gap > 0 for gap in data.unique(_GAP)}) < 2:
            raise ValueError(
                f"every training pair has the same label under bias={self._bias!r}: add pairs "
                "so that the chosen side has more of it in some, and not in others"
            )

    def _prepare_dataset(
        self, dataset: Any, processing_class: Any, args: Any, dataset_name: str
    ) -> Any:
        def measured(rows: Any) -> Any:
            keywords = {"bias": self._bias, "name": dataset_name}
            return rows.map(_measure, with_indices=True, fn_kwargs=keywords)

        prepare = super()._prepare_dataset
        if self._bias == "length":  # TRL drops a long pair, and never truncates it.
            return measured(prepare(dataset, processing_class, args, dataset_name))
        # TRL rewrites the texts, and `evaluate` prepares some datasets twice.
        if not (callable(self._bias) and _GAP in next(iter(dataset), {})):
            dataset = measured(dataset)
        return prepare(dataset, processing_class, args, dataset_name)

    def _set_signature_columns_if_needed(self) -> None:
        super()._set_signature_columns_if_needed()
        if _GAP not in self._signature_columns:
            self._signature_columns.append(_GAP)

    def compute_loss(
        self,
        model: Any,
        inputs: Mapping[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Any:
        inputs = dict(inputs)
        gaps = inputs.pop(_GAP)
        with _inputs_of(self._heads) as seen:
            loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        states = seen[0].to(self.args.device)
        if states.ndim == 3:
            pad = self.model.config.get_text_config().pad_token_id
            states = _at_last_token(states, inputs["input_ids"], pad)
        chosen, rejected = states.chunk(2)

        gather = self.accelerator.gather
        all_pairs = gather(chosen.detach()), gather(rejected.detach())
        all_gaps = gather(gaps)
        all_labels = (all_gaps > 0).long()
        unfitted = self._probe(*all_pairs)
        if self.model.training:
            self._probe.fit(*all_pairs, all_labels)  # The same steps on every process.
        # Processes average their gradients, which makes these parts the whole batch's estimate.
        information = club(self._probe(chosen, rejected), gaps > 0, among=all_labels)

        self._record(loss.detach(), information.detach(), unfitted, all_labels)
        rewards = outputs.logits.detach().float().view(2, -1)
        both = torch.stack([gather(rewards[0] - rewards[1]), all_gaps.float()], 1)
        self._gaps[self._mode] += both.tolist()
        if self._bias_weight:
            loss = loss + self._bias_weight * information
        return (loss, outputs) if return_outputs else loss

    @property
    def _mode(self) -> str:
        return "train" if self.model.training else "eval"

    def _record(self, loss: Tensor, information: Tensor, log_q: Tensor, labels: Tensor) -> None:
        share = labels.float().mean().item()
        figures = {
            "preference_loss": self.accelerator.gather(loss).mean().item(),
            "information": self.accelerator.gather(information).mean().item(),
            "probe_loss": nn.functional.nll_loss(log_q, labels).item(),
            "probe_accuracy": (log_q.argmax(1) == labels).float().mean().item(),
            "label_share": share,
        }
        for name, value in figures.items():
            self._metrics[self._mode][f"debias/{name}"].append(value)
        if share in (0, 1) and self.model.training and not self._warned_of_one_label:
            self._warned_of_one_label = True
            warnings.warn(
                f"all {len(labels)} pairs of a batch have one bias label, so it has no penalty; "
                "if debias/label_share stays near 0 or 1, use larger batches or balance the pairs",
                stacklevel=2,
            )

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        gaps, self._gaps[self._mode] = self._gaps[self._mode], []
        rewards, attributes = [pair[0] for pair in gaps], [pair[1] for pair in gaps]
        if all(map(math.isfinite, rewards)):
            with contextlib.suppress(statistics.StatisticsError):  # One of them does not vary.
                correlation = statistics.correlation(rewards, attributes)
                self._metrics[self._mode]["debias/correlation"] = [correlation]
        super().log(logs, start_time)

    def _state_dict(self) -> dict[str, Any]:
        return {"probe": self._probe.state_dict()}

    def _load_state_dict(self, state: dict[str, Any]) -> None:
        try:
            self._probe.load_state_dict(state["probe"])
        except (KeyError, RuntimeError) as error:
            raise ValueError(
                "the checkpoint does not fit this probe: resume with the `probe` settings that "
                "saved it, or delete its assay_state.pt to start the probe afresh"
            ) from error


@dataclass
class _WithGaps:
    """Adds the pairs' gaps to what any collator makes."""

    collate: Callable[[Any], Mapping[str, Any]]

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        return {**self.collate(rows), _GAP: torch.tensor([row[_GAP] for row in rows])}


def _measure(row: Mapping[str, Any], index: int, bias: _biases.Bias, name: str) -> dict[str, float]:
    try:
        return {_GAP: _biases.gap(row, bias)}
    except ValueError as error:
        raise ValueError(f"row {index} of the {name} dataset: {error}") from error


def _heads(model: nn.Module) -> list[nn.Linear]:
    """Finds the linear layer that gives the reward, and any copies that PEFT has made of it."""
    heads = [
        module
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear)
        and module.out_features == 1
        and _HEAD_NAMES.intersection(name.split("."))
    ]
    if not heads:
        raise ValueError(
            f"{type(model).__name__} has no linear layer with one output under `score` or "
            "`classifier`: load it with AutoModelForSequenceClassification and num_labels=1"
        )
    return heads


@contextlib.contextmanager
def _inputs_of(modules: Sequence[nn.Module]) -> Iterator[list[Tensor]]:
    seen: list[Tensor] = []
    with contextlib.ExitStack() as hooks:
        for module in modules:
            hooks.enter_context(module.register_forward_pre_hook(lambda _, x: seen.append(x[0])))
        yield seen


def _at_last_token(states: Tensor, ids: Tensor, pad: int) -> Tensor:
    """Picks [B, D] from [B, T, D], where a decoder reads its reward, on either padding side.

    That goes by ids, not the attention mask: the two differ when the end token also pads.
    """
    places = torch.arange(ids.shape[1], device=ids.device)
    last = (places * (ids != pad)).argmax(1)
    return states[torch.arange(len(ids), device=ids.device), last]
