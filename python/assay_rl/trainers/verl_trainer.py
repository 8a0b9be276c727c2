"""Importing this registers verl's trainer mode `assay`: synchronous, on assay's advantages.

verl's reward workers each see one rollout. This trainer idles them and scores each batch
whole, so rewards can compare rollouts and a missing score stays missing.
"""

import collections
import functools
import statistics
from typing import Any

from assay_rl.trainers import _shared, _spans
from assay_rl.trainers.verl import _reward_info, _scored_later

_shared.require_version("verl", "0.9.1", "0.10")

import torch  # noqa: E402
import transfer_queue as tq  # noqa: E402
from verl.trainer.ppo.v1 import PPOTrainerSync, register_trainer  # noqa: E402
from verl.trainer.ppo.v1.replay_buffer import ReplayBuffer  # noqa: E402
from verl.utils.config import omega_conf_to_dataclass  # noqa: E402
from verl.utils.tensordict_utils import list_of_dict_to_tensordict  # noqa: E402

from assay_rl.trainers import _verl_objectives as objectives  # noqa: E402

_shared.require_hook(PPOTrainerSync, "_compute_advantage", ["batch", "metrics"])
_shared.require_hook(ReplayBuffer, "sample", ["global_steps", "partition_id", "batch_size"])

__all__: list[str] = []

_FUNCTION = "pkg://assay_rl.trainers.verl"
_ONE_ROLLOUT_OPTIONS = ("on_missing", "on_failed_gate", "prompt_field")
_FIELDS = [
    "responses",
    "response_mask",
    "raw_prompt",
    "data_source",
    "reward_model",
    "extra_info",
    "extra_fields",
]


@register_trainer("assay")
class _AssayTrainer(PPOTrainerSync):  # type: ignore[misc]
    def __init__(self, config: Any) -> None:
        _check(config)
        function = config.reward.custom_reward_function
        options = function.get("reward_kwargs") or {}
        self._assay = _shared.client(
            {key: value for key, value in options.items() if key not in _ONE_ROLLOUT_OPTIONS}
        )
        # A bad recipe or URL should stop the run before any model is loaded.
        self._objectives = objectives.chosen(config, _shared.recipe_of(self._assay))

        function.path, function.name = _FUNCTION, _scored_later.__name__
        # verl takes every other name for an asynchronous mode.
        config.trainer.v1.trainer_mode = "sync"
        super().__init__(config)

        # Validation has no hook of its own between sampling and reading the rewards.
        sample = self.replay_buffer.sample

        def sample_and_score(global_steps: int, partition_id: str, batch_size: int) -> Any:
            batch, metrics = sample(
                global_steps=global_steps, partition_id=partition_id, batch_size=batch_size
            )
            if partition_id == "val" and batch.keys:
                self._score(batch, run=f"{options.get('run') or 'served'}-validation")
            return batch, metrics

        self.replay_buffer.sample = sample_and_score

    def on_init_end(self) -> None:
        if self._objectives.stepwise:
            _spans.label_tokens(self.tokenizer, _shared.recipe_of(self._assay))
        if self._objectives.etr:
            actor = omega_conf_to_dataclass(self.config.actor_rollout_ref.actor)
            self.actor_rollout_wg.set_loss_fn(functools.partial(objectives.etr_loss, config=actor))
        super().on_init_end()

    def _compute_advantage(self, batch: Any, metrics: dict[str, Any]) -> Any:
        scored = self._score(batch)
        metrics.update(_shared.metrics(scored.results))
        # The parent also does rollout correction, which may change the masks.
        batch = super()._compute_advantage(batch, metrics)

        tokens = self._token_advantages(batch, scored, metrics)
        columns = {"advantages": tokens, "returns": tokens}
        if self._objectives.etr:
            widths = scored.by_row("clip", len(batch.keys))
            columns[objectives.CLIP_FIELD] = list(torch.tensor(widths, dtype=torch.float32))
            metrics["assay/etr/clip"] = statistics.fmean(widths[rows[0]] for rows in scored.rows)
        return _write(batch, columns)

    def _token_advantages(
        self, batch: Any, scored: objectives.Scored, metrics: dict[str, Any]
    ) -> objectives.Tensors:
        masks = _read(batch, ["response_mask"])["response_mask"]
        if stepwise := self._objectives.stepwise:
            responses = _read(batch, ["responses"])["responses"]
            return objectives.span_advantages(stepwise, scored, self.tokenizer, responses, masks)
        if conspo := self._objectives.conspo:
            settings = self.config.actor_rollout_ref
            if len(masks) > (size := settings.actor.ppo_mini_batch_size * settings.rollout.n):
                raise ValueError(
                    f"assay.objective=conspo needs one optimiser step a batch, but this one has "
                    f"more rows than the {size} of a step: give each rollout one row"
                )
            logps = _read(batch, ["old_log_probs"])["old_log_probs"]
            progress = (self.global_steps - 1) / self.total_training_steps
            tokens, figures = objectives.credits(conspo, scored, logps, masks, progress)
            metrics.update(figures)
            return tokens
        advantages = scored.by_row("advantage", len(masks))
        return [mask.float() * value for mask, value in zip(masks, advantages, strict=True)]

    def _score(self, batch: Any, run: str | None = None) -> objectives.Scored:
        """Scores the batch, and puts the rewards where verl's charts and dumps read them."""
        columns = _read(batch, _FIELDS)
        groups = _rows_by_group(batch)
        results = self._assay.score(
            [self._group(uid, rollouts, columns) for uid, rollouts in groups.items()],
            step=self.global_steps,
            run=run,
        )
        scored = objectives.Scored(results, [rows for each in groups.values() for rows in each])

        rollouts = _shared.rollouts_of(results)
        scores = [torch.zeros(len(mask)) for mask in columns["response_mask"]]
        extras = [dict(each or {}) for each in columns["extra_fields"]]
        for rollout, reward, rows in zip(
            rollouts, _shared.charted_rewards(rollouts), scored.rows, strict=True
        ):
            values = {name: score["value"] for name, score in rollout["scores"].items()}
            info = _reward_info(self._assay, reward, _shared.has_missing(rollout), values)
            for row in rows:
                scores[row][-1:] = reward
                extras[row]["reward_extra_info"] = info
        _write(batch, {"rm_scores": scores, "extra_fields": extras})
        return scored

    def _group(
        self, uid: str, rollouts: list[list[int]], columns: dict[str, list[Any]]
    ) -> dict[str, Any]:
        first = rollouts[0][0]
        return {
            "id": uid,
            "prompt": _shared.text_prompt(columns["raw_prompt"][first]),
            "reference": (columns["reward_model"][first] or {}).get("ground_truth"),
            "data_source": columns["data_source"][first],
            "extra_info": columns["extra_info"][first],
            "responses": [self._response(rows, columns) for rows in rollouts],
        }

    def _response(self, rows: list[int], columns: dict[str, list[Any]]) -> dict[str, Any]:
        """As in verl, the last row speaks for a rollout that has several."""
        ids = columns["responses"][rows[-1]].tolist()
        full = len(ids) >= self.config.actor_rollout_ref.rollout.response_length
        return {
            "text": self.tokenizer.decode(ids, skip_special_tokens=True),
            "tokens": sum(int(columns["response_mask"][row].sum()) for row in rows),
            "finish_reason": "length"
            if full and ids[-1] != self.tokenizer.eos_token_id
            else "stop",
        }


def _check(config: Any) -> None:
    algorithm, reward = config.algorithm, config.reward
    filtering = (algorithm.get("filter_groups") or {}).get("enable")
    needs = {
        "algorithm.adv_estimator=grpo, whose advantages assay replaces": (
            algorithm.adv_estimator == "grpo"
        ),
        "algorithm.use_kl_in_reward=False; use actor_rollout_ref.actor.use_kl_loss": (
            not algorithm.use_kl_in_reward
        ),
        "algorithm.filter_groups.enable=False, as it filters before assay has scored": (
            not filtering
        ),
        "critic.enable unset": not config.critic.enable,
        "reward.reward_model.enable=False; name the model in the recipe": (
            not reward.reward_model.enable
        ),
        f"reward.custom_reward_function.path={_FUNCTION}; name your function in the recipe": (
            reward.custom_reward_function.path in (None, _FUNCTION)
        ),
    }
    if unmet := [need for need, met in needs.items() if not met]:
        raise ValueError("trainer_mode=assay needs:\n  " + "\n  ".join(unmet))


def _rows_by_group(batch: Any) -> dict[str, list[list[int]]]:
    """Gives rows[uid][rollout], undoing verl's reordering and leaving out its padding."""
    places = []
    for row, (key, tag) in enumerate(zip(batch.keys, batch.tags, strict=True)):
        if not tag.get("is_padding"):
            uid, session, part = key.rsplit("_", 2)
            places.append((uid, int(session), int(part), row))
    groups: dict[str, dict[int, list[int]]] = collections.defaultdict(dict)
    for uid, session, _, row in sorted(places):
        groups[uid].setdefault(session, []).append(row)
    return {uid: list(sessions.values()) for uid, sessions in groups.items()}


def _read(batch: Any, fields: list[str]) -> dict[str, list[Any]]:
    """Gives a list for each field, of None if the data set lacks it."""
    data = tq.kv_batch_get(keys=batch.keys, partition_id=batch.partition_id, select_fields=fields)
    columns = {}
    for field in fields:
        column = data.get(field, None)
        if column is None:
            columns[field] = [None] * len(batch.keys)
        else:
            columns[field] = list(column.unbind() if torch.is_tensor(column) else column.tolist())
    return columns


def _write(batch: Any, columns: dict[str, list[Any]]) -> Any:
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return tq.kv_batch_put(
        keys=batch.keys, partition_id=batch.partition_id, fields=list_of_dict_to_tensordict(rows)
    )
