"""Training with TRL: `AssayGRPOTrainer` for assay's advantages, `reward_functions` for TRL's.

    trainer = AssayGRPOTrainer(model, Assay("recipe.yaml"), args=config, train_dataset=data)

docs/trl.md is the manual.
"""

import functools
import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from assay_rl import Assay, Recipe, Result, Rollout
from assay_rl.trainers._shared import (
    metrics,
    refuse_objectives,
    require_hook,
    require_trl,
    rollouts_of,
)

# Before the imports, so that an absent or unsupported TRL is what the error reports.
require_trl()

import torch  # noqa: E402
from trl import GRPOConfig, GRPOTrainer  # noqa: E402

from assay_rl.trainers import _trl_objectives, _trl_roles  # noqa: E402
from assay_rl.trainers._checkpoint import KeepsState  # noqa: E402
from assay_rl.trainers._trl_groups import Encoder, Sample  # noqa: E402
from assay_rl.trainers._trl_objectives.hooks import Generation, loss_mask  # noqa: E402
from assay_rl.trainers._trl_ranks import on_first_rank, own_part, score_batch  # noqa: E402

__all__ = ["AssayGRPOTrainer", "reward_functions"]

# Settings of TRL's arithmetic, each with its default and what takes its place in a recipe.
_REPLACED_SETTINGS = {
    "reward_weights": (None, "each reward's `weight`"),
    "scale_rewards": ("group", "`advantage.scale`, or the estimator dr_grpo"),
    "multi_objective_aggregation": ("sum_then_normalize", "`advantage.estimator`"),
}


class AssayGRPOTrainer(KeepsState, GRPOTrainer):  # type: ignore[misc, unused-ignore]
    """A GRPOTrainer whose loss receives assay's advantages unchanged.

    Construct it on every process. Only rank 0 uses `assay`, and if that fails, every rank
    raises AssayError.

    Args:
        model: As for GRPOTrainer.
        assay: The client. Evaluation is recorded under its run's name plus "-eval".
        reference: The column, or dotted path, that holds the reference. By default it is
            `reference`, or else the one column with a usual name such as `answer`.
        columns: The other columns to send. By default, all that are JSON.
        reward_funcs: Your own TRL reward functions. The recipe must have a `given` reward of
            each one's name, or with that name as its `field`.
        roles: Other roles that the policy plays, such as "checker". Their `trajectories`, from
            any score, are trained in the same batch.
        role_reward: Whether a trajectory's advantage acts on its whole last turn, or only on
            that turn's last token.
        objective: `ETR()`, `ConSPO()`, `CLIPO()` or `Stepwise()` from `assay_rl.losses`, or a
            list of ETR and one of the last two. docs/objectives.md is their manual.
        kwargs: GRPOTrainer's other arguments.
    """

    def __init__(
        self,
        model: Any,
        assay: Assay,
        *,
        reference: str | None = None,
        columns: Sequence[str] | None = None,
        reward_funcs: Any = None,
        roles: Sequence[str] = (),
        role_reward: Literal["completion", "last_token"] = "completion",
        objective: _trl_objectives.Settings | Sequence[_trl_objectives.Settings] | None = None,
        **kwargs: Any,
    ) -> None:
        require_hook(GRPOTrainer, "_generate_and_score_completions", ["inputs"])
        require_hook(
            GRPOTrainer,
            "_calculate_rewards",
            ["inputs", "prompts", "completions", "completion_ids_list"],
        )
        require_hook(GRPOTrainer, "_compute_loss", ["model", "inputs"])
        objectives = _trl_objectives.chosen(objective, roles)
        if not isinstance(assay, Assay):
            raise TypeError(f'assay is an Assay, as in Assay("recipe.yaml"), not {assay!r}')
        if role_reward not in ("completion", "last_token"):
            raise ValueError(f'role_reward is "completion" or "last_token", not {role_reward!r}')
        if (args := kwargs.get("args")) is not None:
            _refuse_replaced_settings(args)
            _refuse_dropped_columns(args)
        super().__init__(model, reward_funcs=reward_funcs or _placeholder, **kwargs)
        _require_attributes(self, "_logs", "_metrics", "reward_func_names", *_SAMPLING_ATTRIBUTES)

        self._roles = [roles] if isinstance(roles, str) else list(roles)
        self._role_reward = role_reward
        if self._roles and self.beta != 0 and self.ref_model is None:
            raise ValueError("roles with beta need a reference model, which PEFT lacks: use beta=0")

        recipe = on_first_rank(assay.describe)
        _require_given(recipe, [n for n in self.reward_func_names if n != _placeholder.__name__])
        self._assay = assay
        self._reward_names = [reward["name"] for reward in recipe["rewards"]]
        self._encoder = _encoder(recipe, reference, columns)
        self._generated: list[tuple[Any, ...]] | None = None
        self._objectives = _trl_objectives.attach(self, objectives, recipe)

    def _calculate_rewards(
        self,
        inputs: list[dict[str, Any]],
        prompts: list[Any],
        completions: list[Any],
        completion_ids_list: list[list[int]],
    ) -> torch.Tensor:
        """Notes what was generated. Scoring waits for the masks, which this hook is not given."""
        rewards = super()._calculate_rewards(inputs, prompts, completions, completion_ids_list)
        given = own_part(rewards.tolist())  # [completion][function]
        self._generated = list(
            zip(inputs, prompts, completions, completion_ids_list, given, strict=True)
        )
        return rewards

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        batch: dict[str, Any] = super()._generate_and_score_completions(inputs)
        samples = self._take_samples(batch)
        results = _score(self, self._assay, self._encoder, samples)
        generation = Generation(dict(batch), samples, results)
        for objective in self._objectives:
            objective.shape(generation)
        self._replace_logs(results)
        rollouts = rollouts_of(results)
        batch |= self._loss_inputs(own_part(rollouts))
        for objective in self._objectives:
            batch |= objective.rows(generation)
        return self._with_roles(batch, rollouts) if self.model.training else batch

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> torch.Tensor:
        compute = super()._compute_loss
        for objective in self._objectives:
            compute = functools.partial(objective.loss, compute)
        return compute(model, inputs)

    def _state_dict(self) -> dict[str, Any]:
        return {k: v for each in self._objectives for k, v in each.state_dict().items()}

    def _load_state_dict(self, state: dict[str, Any]) -> None:
        for objective in self._objectives:
            objective.load_state_dict(state)

    def _with_roles(self, batch: dict[str, Any], rollouts: Sequence[Rollout]) -> dict[str, Any]:
        trajectories = _trl_roles.by_role(rollouts, self._roles)
        series = self._metrics["train"]
        for role, played in trajectories.items():
            series[f"assay/roles/{role}/count"].append(len(played))
            if played:
                mean = statistics.fmean(trajectory["reward"] for trajectory in played)
                series[f"assay/roles/{role}/reward"].append(mean)
        last_token = self._role_reward == "last_token"
        return _trl_roles.extend(self, batch, trajectories, last_token=last_token)

    def _loss_inputs(self, rollouts: Sequence[Rollout]) -> dict[str, torch.Tensor]:
        """Gives tensors with a row for each local completion, which TRL shuffles with the rest."""
        advantages = [rollout["advantage"] for rollout in rollouts]
        device = self.accelerator.device
        return {"advantages": torch.tensor(advantages, dtype=torch.float32, device=device)}

    def _take_samples(self, batch: Mapping[str, Any]) -> list[Sample]:
        generated, self._generated = self._generated, None
        if generated is None:
            raise _moved("GRPOTrainer calling _calculate_rewards")
        if missing := {"advantages", "completion_mask"} - batch.keys():
            raise _moved(f"{min(missing)!r} in GRPOTrainer's batch")
        mask = loss_mask(batch)
        return [
            Sample(
                columns=columns,
                prompt=prompt,
                completion=completion,
                ids=ids,
                # mask_truncated_completions empties a mask, but the completion is no shorter.
                tokens=int(tokens) or len(ids),
                cut_off=_is_cut_off(self, ids),
                rewards={
                    name: value
                    for name, value in zip(self.reward_func_names, given, strict=True)
                    if name != _placeholder.__name__
                },
            )
            for (columns, prompt, completion, ids, given), tokens in zip(
                generated, mask.sum(dim=1).tolist(), strict=True
            )
        ]

    def _replace_logs(self, results: Sequence[Result]) -> None:
        """TRL has logged the outcome of its own arithmetic, which is not what is trained on."""
        rollouts = rollouts_of(results)
        series = self._metrics["train" if self.model.training else "eval"]
        table = self._logs["rewards"]
        for name in self.reward_func_names:
            table.pop(name, None)
            series.pop(f"rewards/{name}/mean", None)
            series.pop(f"rewards/{name}/std", None)

        for name, value in _reward_statistics(results).items():
            series[name][-1:] = [value]
        for name, value in metrics(results).items():
            series[name].append(value)

        advantages = self._logs["advantages"]
        for _ in range(min(len(rollouts), len(advantages))):
            advantages.pop()
        advantages.extend(rollout["advantage"] for rollout in rollouts)
        for name in self._reward_names:
            values = (_value(rollout, name) for rollout in rollouts)
            table[f"assay/{name}"].extend(math.nan if v is None else v for v in values)


def reward_functions(
    assay: Assay,
    args: GRPOConfig,
    *,
    reference: str | None = None,
    columns: Sequence[str] | None = None,
) -> list[Callable[..., list[float | None]]]:
    """Gives a TRL reward function for each of the recipe's rewards. They share one request.

    TRL makes the advantages, so the recipe's estimator is not applied, and a recipe with a gate
    is refused. A missing score is None. Call this on every process.

    Args:
        assay: The client. Only rank 0 uses it.
        args: The trainer's settings. If they have no `reward_weights` and the recipe has a weight
            other than 1, the recipe's weights are written there.
        reference: As for `AssayGRPOTrainer`.
        columns: As for `AssayGRPOTrainer`.
    """
    _refuse_dropped_columns(args)
    recipe = on_first_rank(assay.describe)
    refuse_objectives(recipe, "AssayGRPOTrainer with an objective")
    if gates := [reward["name"] for reward in recipe["rewards"] if reward["gate"]]:
        raise ValueError(
            f"{gates[0]!r} is a gate, which TRL's arithmetic cannot rank below the rest: "
            "use AssayGRPOTrainer, or make it an ordinary reward"
        )
    weights = [reward["weight"] for reward in recipe["rewards"]]
    if args.reward_weights is None and any(weight != 1 for weight in weights):
        args.reward_weights = weights
    request = _SharedRequest(assay, _encoder(recipe, reference, columns))
    return [_RewardFunction(reward["name"], request) for reward in recipe["rewards"]]


class _SharedRequest:
    """Scores a batch for whichever function is called first, and keeps it for the others."""

    def __init__(self, assay: Assay, encoder: Encoder) -> None:
        self._assay = assay
        self._encoder = encoder
        self._completions: list[Any] | None = None
        self._rollouts: Sequence[Rollout] = ()

    def rollouts(
        self,
        *,
        prompts: list[Any],
        completions: list[Any],
        completion_ids: list[list[int]],
        log_metric: Callable[[str, float], None] | None = None,
        **keywords: Any,
    ) -> Sequence[Rollout]:
        # TRL gives each function the same list. Equal contents would not do: ranks could
        # disagree about them, and then about whether to gather.
        if completions is self._completions:
            return self._rollouts
        # No keyword tells the group size, the stop tokens, or training from evaluation.
        trainer = getattr(log_metric, "__self__", None)
        if log_metric is None or trainer is None:
            raise _moved("log_metric being a method of the trainer")
        _require_attributes(trainer, *_SAMPLING_ATTRIBUTES)
        keywords.pop("environments", None)
        columns = {name: values for name, values in keywords.items() if isinstance(values, list)}
        samples = [
            Sample(
                columns={name: values[i] for name, values in columns.items()},
                prompt=prompts[i],
                completion=completions[i],
                ids=ids,
                tokens=len(ids),
                cut_off=_is_cut_off(trainer, ids),
                rewards={},
            )
            for i, ids in enumerate(completion_ids)
        ]
        results = _score(trainer, self._assay, self._encoder, samples)
        for name, value in metrics(results).items():
            if name.endswith("/missing") or name in ("assay/conflict", "assay/too_long"):
                log_metric(name, value)
        self._completions, self._rollouts = completions, own_part(rollouts_of(results))
        return self._rollouts


class _RewardFunction:
    def __init__(self, name: str, request: _SharedRequest) -> None:
        self.__name__ = name
        self._request = request

    def __call__(self, **keywords: Any) -> list[float | None]:
        return [_value(rollout, self.__name__) for rollout in self._request.rollouts(**keywords)]


# What `_score` and `_is_cut_off` read from a trainer.
_SAMPLING_ATTRIBUTES = ("num_generations", "num_generations_eval", "eos_token_ids", "_tokenizer")


def _score(trainer: Any, assay: Assay, encoder: Encoder, samples: list[Sample]) -> list[Result]:
    training = trainer.model.training
    return score_batch(
        assay,
        encoder,
        samples,
        group_size=trainer.num_generations if training else trainer.num_generations_eval,
        step=trainer.state.global_step,
        training=training,
    )


def _is_cut_off(trainer: Any, ids: Sequence[int]) -> bool:
    """Agrees with TRL's `completions/clipped_ratio` and `mask_truncated_completions`."""
    return bool(ids) and ids[-1] not in (*trainer.eos_token_ids, trainer._tokenizer.pad_token_id)


def _encoder(recipe: Recipe, reference: str | None, columns: Sequence[str] | None) -> Encoder:
    reads_ids = any(reward["type"] in ("python", "http") for reward in recipe["rewards"])
    return Encoder(reference, columns, ids=reads_ids)


def _placeholder(completions: list[Any], **_: Any) -> list[float]:
    """GRPOTrainer insists on a reward function."""
    return [0.0] * len(completions)


def _value(rollout: Rollout, name: str) -> float | None:
    score = rollout["scores"].get(name)
    return None if score is None else score["value"]


def _reward_statistics(results: Sequence[Result]) -> dict[str, float]:
    """Gives TRL's figures for the total reward. Its logger skips a NaN."""
    groups = [
        [rollout["reward"] for rollout in result["rollouts"] if rollout["reward"] is not None]
        for result in results
    ]
    rewards = [reward for group in groups for reward in group]
    return {
        "reward": statistics.fmean(rewards) if rewards else math.nan,
        "reward_std": statistics.stdev(rewards) if len(rewards) > 1 else math.nan,
        "frac_reward_zero_std": statistics.fmean(len(set(group)) < 2 for group in groups),
    }


def _refuse_replaced_settings(args: GRPOConfig) -> None:
    for name, (default, instead) in _REPLACED_SETTINGS.items():
        if (value := getattr(args, name)) != default:
            raise ValueError(
                f"{name}={value!r} would have no effect, since assay makes the advantages: "
                f"leave it out, and in the recipe set {instead}"
            )


def _refuse_dropped_columns(args: GRPOConfig) -> None:
    if args.remove_unused_columns:
        raise ValueError("remove_unused_columns=True would hide the reference from assay")


def _require_given(recipe: Recipe, functions: list[str]) -> None:
    given = {r.get("field", r["name"]) for r in recipe["rewards"] if r["type"] == "given"}
    for name in functions:
        if functions.count(name) > 1:
            raise ValueError(f"two reward functions are called {name!r}: rename one")
        if name not in given:
            raise ValueError(
                f"the reward function {name!r} would have no effect: "
                f"add `{name}: {{type: given}}`, with no other `field`, to the recipe's rewards"
            )


def _require_attributes(trainer: object, *names: str) -> None:
    for name in names:
        if not hasattr(trainer, name):
            raise _moved(f"{type(trainer).__name__}.{name}")


def _moved(what: str) -> ImportError:
    return ImportError(
        f"assay relies on {what}, which is gone: install a version of TRL that assay's "
        "docs/trl.md lists"
    )
