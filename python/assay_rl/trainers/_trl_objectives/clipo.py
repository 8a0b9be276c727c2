"""CLIPO in TRL: the shaped rewards go back to assay for their advantages. Internal.

The head is on rank 0 alone, which gathers every rank's hidden states.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from accelerate.utils import gather_object

from assay_rl import Recipe, Result, Rollout, losses
from assay_rl.losses._masks import masked_mean
from assay_rl.trainers._shared import rollouts_of
from assay_rl.trainers._trl_logps import log_probabilities
from assay_rl.trainers._trl_objectives.hooks import (
    Generation,
    Objective,
    loss_mask,
)
from assay_rl.trainers._trl_ranks import on_first_rank, run_name


class CLIPO(Objective):
    def __init__(self, trainer: Any, settings: losses.CLIPO, recipe: Recipe) -> None:
        super().__init__(trainer, recipe, "pass_reward")
        self._verifier = recipe["pass_reward"]
        if any(r["gate"] for r in recipe["rewards"] if r["name"] == self._verifier):
            raise ValueError(
                f"CLIPO adds to the reward {self._verifier!r}, which is a gate and so earns "
                "nothing: name an ordinary reward as `pass_reward`"
            )
        if recipe.get("balance_positions"):
            raise ValueError("CLIPO would undo `balance_positions`: leave one of them out")
        size = trainer.model.get_output_embeddings().in_features
        head = losses.ContrastiveHead(size, settings, trainer.args.seed)
        self._head = head.to(trainer.accelerator.device)

    def shape(self, generation: Generation) -> None:
        accelerator = self.trainer.accelerator
        passed, failed = generation.verdicts(accelerator)
        mask = loss_mask(generation.batch)
        hidden = accelerator.gather(self._mean_states(generation, mask)).view(*passed.shape, -1)
        lengths = gather_object([(sample.tokens, sample.cut_off) for sample in generation.samples])

        def on_rank_0() -> tuple[list[Result], dict[str, float]]:
            rewards, figures = self._contrast(hidden, passed, failed)
            return self._estimate(generation.results, rewards, lengths), figures

        shaped, figures = on_first_rank(on_rank_0)
        self.log(**figures)
        for rollout, new in zip(rollouts_of(generation.results), rollouts_of(shaped), strict=True):
            rollout["advantage"], rollout["kept"] = new["advantage"], new["kept"]
            if "clip" in new:
                _require_same_verdict(rollout, new)
                rollout["clip"] = new["clip"]

    def _mean_states(self, generation: Generation, mask: torch.Tensor) -> torch.Tensor:
        """Gives the last layer's mean over each local completion: [B, D]."""
        model = self.trainer.model
        means: list[torch.Tensor] = []

        def pool(_module: Any, _inputs: Any, output: Any) -> None:
            states = output.last_hidden_state[:, -mask.size(1) :]
            done = sum(map(len, means))
            means.append(
                masked_mean(states.to(mask.device), mask[done:, :, None][: len(states)], 1)
            )

        with model.get_decoder().register_forward_hook(pool):
            log_probabilities(self.trainer, model, generation.batch)
        return torch.cat(means)

    def _contrast(
        self, hidden: torch.Tensor, passed: torch.Tensor, failed: torch.Tensor
    ) -> tuple[list[float], dict[str, float]]:
        trainer, head = self.trainer, self._head
        key = hash((trainer.args.seed, trainer.state.global_step))
        draws = torch.rand(passed.shape, generator=torch.Generator().manual_seed(key))
        head.train(trainer.model.training)
        rewards, each, anchors = head.step(hidden, passed, failed, draws.to(hidden.device))
        figures = {
            "anchors": anchors.float(),
            "loss": each[anchors],
            "reward": rewards[anchors],
            "floored": (rewards[anchors] <= head.settings.floor).float(),
        }
        return rewards.flatten().tolist(), {k: v.mean().item() for k, v in figures.items()}

    def _estimate(
        self, results: Sequence[Result], rewards: list[float], lengths: list[tuple[int, bool]]
    ) -> list[Result]:
        """Runs the recipe's estimator again, with the rewards added to the verifier's."""
        extras = iter(zip(rewards, lengths, strict=True))

        def response(rollout: Rollout) -> dict[str, Any]:
            reward, (tokens, cut_off) = next(extras)
            values = {name: score["value"] for name, score in rollout["scores"].items()}
            if (value := values.get(self._verifier)) is not None:
                values[self._verifier] = value + reward
            finish = "length" if cut_off else "stop"
            return {"rewards": values, "tokens": tokens, "finish_reason": finish}

        assay, trainer = self.trainer._assay, self.trainer
        return assay.advantages(  # type: ignore[no-any-return]
            [{"responses": [response(each) for each in result["rollouts"]]} for result in results],
            step=trainer.state.global_step,
            run=run_name(assay, trainer.model.training),
            record=False,
        )

    def state_dict(self) -> dict[str, Any]:
        return {"clipo": self._head.state_dict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._head.load_state_dict(state["clipo"])


def _require_same_verdict(before: Rollout, after: Rollout) -> None:
    if before.get("passed") != after.get("passed"):
        raise ValueError(
            "CLIPO's reward took a passing rollout to the recipe's `pass_threshold`, which "
            "changes ETR's pass rate: lower the threshold, or bring `floor` nearer to 0"
        )
