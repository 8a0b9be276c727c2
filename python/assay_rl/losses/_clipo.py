"""CLIPO (arXiv 2603.10101): a reward for resembling the group's other correct rollouts.

It shapes rewards. The contrastive loss trains a small head, and never the policy.

We depart from the authors' code where it is at fault. Sums are a plain log-sum-exp, as their
epsilon outweighs what it is added to. A batch without an anchor takes no step. The group scope
builds no batch × batch matrix. Positives are drawn from numbers that the caller can fix.

Shapes have G for groups and N for the rollouts of one. Pad a short group with rollouts that
neither passed nor failed.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import torch
from torch import Tensor, nn
from torch.nn import functional

from assay_rl.losses._masks import masked_logsumexp, masked_mean, only

_Loss = Literal["infonce", "supcon_out", "supcon_in", "soft_nn"]
_Scope = Literal["group", "cross", "batch"]


@dataclass(frozen=True, kw_only=True)
class CLIPO:
    """The settings of the contrastive reward. The defaults are the authors'.

    Attributes:
        loss: How an anchor's positives are combined. `infonce` draws one.
        scope: With `cross`, the rest of the batch are negatives too. `batch` ignores groups.
        temperature: What divides the cosines.
        weight: A rollout's reward is −weight × its loss.
        floor: The lowest that reward goes. Keep it smaller in size than what passing earns.
        width: The number of the head's outputs.
        layers: 1, or 2 with a ReLU between.
        learning_rate: Of the head's AdamW. At 0 the head is frozen.
        weight_decay: Of the head's AdamW.
    """

    loss: _Loss = "infonce"
    scope: _Scope = "group"
    temperature: float = 0.05
    weight: float = 0.2
    floor: float = -0.5
    width: int = 512
    layers: Literal[1, 2] = 1
    learning_rate: float = 1e-3
    weight_decay: float = 0.01

    def __post_init__(self) -> None:
        choices = {"loss": get_args(_Loss), "scope": get_args(_Scope), "layers": (1, 2)}
        for name, valid in choices.items():
            if getattr(self, name) not in valid:
                raise ValueError(f"{name} is one of {valid}, not {getattr(self, name)!r}")
        for name in ("temperature", "width"):
            if not 0 < getattr(self, name) < math.inf:
                raise ValueError(f"{name} is above 0, not {getattr(self, name)!r}")
        for name in ("weight", "learning_rate", "weight_decay"):
            if not 0 <= getattr(self, name) < math.inf:
                raise ValueError(f"{name} is 0 or more, not {getattr(self, name)!r}")
        if not self.floor <= 0:
            raise ValueError(f"floor is 0 or less, as in -0.5, not {self.floor!r}")

    def losses(
        self, embeddings: Tensor, passed: Tensor, failed: Tensor, draws: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Gives each rollout's loss and whether it is an anchor. Only anchors have a loss.

        `embeddings` is [G, N, D], and the rest [G, N]. `draws`, in [0, 1), pick the positives
        of `infonce`.
        """
        shape = passed.shape
        group = torch.arange(shape[0], device=passed.device)[:, None].expand(shape)
        if self.scope != "group":  # The batch becomes one group.
            embeddings, passed, failed, draws, group = (
                each.flatten(0, 1)[None] for each in (embeddings, passed, failed, draws, group)
            )
        present = passed | failed
        unit = functional.normalize(only(embeddings, present[..., None]), dim=-1)
        similarity = unit @ unit.mT / self.temperature  # [group, anchor, other]

        itself = torch.eye(passed.size(1), dtype=torch.bool, device=passed.device)
        others = present[:, None] & ~itself
        positives = others & passed[:, None]
        if self.scope == "cross":
            positives &= group[:, None] == group[..., None]
        anchors = passed & positives.any(-1) & failed.any(-1, keepdim=True)

        each = masked_logsumexp(similarity, others) - self._pull(similarity, positives, draws)
        return only(each, anchors).reshape(shape), anchors.reshape(shape)

    def _pull(self, similarity: Tensor, positives: Tensor, draws: Tensor) -> Tensor:
        count = positives.sum(-1).to(similarity.dtype)
        match self.loss:
            case "infonce":
                drawn = positives.cumsum(-1) == (draws * count).floor()[..., None] + 1
                return masked_mean(similarity, positives & drawn, -1)
            case "supcon_out":
                return masked_mean(similarity, positives, -1)
            case "supcon_in":
                return masked_logsumexp(similarity, positives) - count.clamp(min=1).log()
            case "soft_nn":
                return masked_logsumexp(similarity, positives)


class Contrast(NamedTuple):
    """What a batch earned, each [G, N]. Add `rewards` to the verifier's."""

    rewards: Tensor
    losses: Tensor
    anchors: Tensor


class ContrastiveHead(nn.Module):  # type: ignore[misc, unused-ignore]
    """Embeds hidden states of `size` numbers. Its `state_dict` holds its optimiser's too."""

    def __init__(self, size: int, settings: CLIPO | None = None, seed: int = 0) -> None:
        super().__init__()
        self.settings = settings = settings or CLIPO()
        generator = torch.Generator().manual_seed(seed)
        self.weights = nn.ParameterList(
            (2 * torch.rand(settings.width, inputs, generator=generator) - 1) / math.sqrt(inputs)
            for inputs in (size, settings.width)[: settings.layers]
        )
        self._optimiser = torch.optim.AdamW(
            self.parameters(), lr=settings.learning_rate, weight_decay=settings.weight_decay
        )

    def forward(self, hidden: Tensor) -> Tensor:
        """Projects [..., size] to [..., width]."""
        first, *rest = self.weights
        embeddings = hidden.to(first.dtype) @ first.T
        for weight in rest:
            embeddings = embeddings.relu() @ weight.T
        return embeddings

    def step(
        self, hidden: Tensor, passed: Tensor, failed: Tensor, draws: Tensor | None = None
    ) -> Contrast:
        """Gives the rewards, and then in training mode takes one step on the anchors' mean loss.

        `hidden` is [G, N, size]: the mean of the policy's last states over each response. The
        rest are as for `CLIPO.losses`, and `draws` by default come from PyTorch's generator.
        """
        settings = self.settings
        if draws is None:
            draws = torch.rand(passed.shape, device=passed.device)
        learning = self.training and settings.learning_rate > 0
        # At this temperature, bfloat16's error in a cosine would move a loss by a tenth.
        with torch.set_grad_enabled(learning), torch.autocast(hidden.device.type, enabled=False):
            embeddings = self(only(hidden.detach(), (passed | failed)[..., None]))
            losses, anchors = settings.losses(embeddings, passed, failed, draws)
            if learning and anchors.any():
                self._optimiser.zero_grad()
                masked_mean(losses, anchors).backward()
                self._optimiser.step()
        losses = losses.detach()
        return Contrast((-settings.weight * losses).clamp(min=settings.floor), losses, anchors)

    def get_extra_state(self) -> dict[str, Any]:
        return {"moments": self._optimiser.state_dict()["state"]}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state["moments"]})
