"""The linear recurrence s_t = γ s_(t−1) + K_t V_t, and the layer around it.

The parallel form is a scan over pairs of steps. It never divides by a power of γ, so no decay or
length overflows it. It carries 1 − γ, since near 1 the rounding of γ would compound with length.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import initialization
from transformers.modeling_layers import GradientCheckpointingLayer

from assay_rl.losses._masks import only, widen


def step(state: Tensor, forget: Tensor, value: Tensor) -> Tensor:
    """Gives the next state, where `forget` is 1 − γ."""
    return torch.addcmul(state, forget, state, value=-1) + value


def scan(state: Tensor, forget: Tensor, values: Tensor) -> Tensor:
    """Gives the state [B, D] after each of L steps [B, L, D], in O(L) work and O(log L) rounds.

    Two neighbours make one step of a sequence half as long, whose states are every second one.
    """
    length = values.shape[1]
    if length < 2:
        return step(state[:, None], forget, values)
    (forget_1, forget_2), (value_1, value_2) = _pairs(forget), _pairs(values)
    second = scan(state, step(forget_1, forget_2, forget_2), step(value_1, forget_2, value_2))
    first = step(torch.cat([state[:, None], second[:, :-1]], 1), forget_1, value_1)
    return torch.stack([first, second], 2).flatten(1, 2)[:, :length]


def _pairs(steps: Tensor) -> tuple[Tensor, ...]:
    if steps.shape[1] % 2:
        steps = functional.pad(steps, (0, 0, 0, 1))
    return tuple(steps.unflatten(1, (-1, 2)).unbind(2))


class RecurrentLayer(GradientCheckpointingLayer):  # type: ignore[misc]
    """x += Linear(Norm(Q s) U), where Q, K, V, U = SiLU(Linear(Norm(x)))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(width, eps=1e-6)
        self.project = nn.Linear(width, 4 * width)
        # γ = sigmoid(decay_bias). The Trainer spares a "bias" from weight decay.
        self.decay_bias = nn.Parameter(torch.empty(width))
        self.output = nn.Linear(width, width)

    def reset_gates(self) -> None:
        """Starts the layer as a running mean of V, with memories from 2 to about 1,000 steps long.

        Q, K and U start almost constant. Drawn like V, they scramble the state with the latest
        token, and a short training never learns to read it.
        """
        weight, width = self.project.weight, len(self.decay_bias)
        is_gate = (torch.arange(4 * width, device=weight.device) // width != 2).to(weight.dtype)
        scale = (1 - 0.9 * is_gate[:, None]) * width**-0.5
        initialization.copy_(weight, torch.randn_like(weight) * scale)
        initialization.copy_(self.project.bias, is_gate)
        initialization.copy_(self.decay_bias, torch.linspace(0, 7, width, device=weight.device))

    def forward(self, tokens: Tensor, mask: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Advances the state [B, D] over tokens [B, L, D]. A masked step leaves it as it is."""
        q, k, v, u = widen(functional.silu(self.project(self.norm(tokens)))).chunk(4, -1)
        mixed, state = self.mix(q, k, v, mask[..., None], state)
        gated = functional.rms_norm(mixed, mixed.shape[-1:], eps=1e-6) * u
        return tokens + self.output(gated.to(tokens.dtype)), state

    def mix(
        self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Gives Q s for each step, and the last s. This is what takes the place of attention."""
        forget = only(widen(-self.decay_bias).sigmoid(), mask)
        states = scan(state, forget, only(k * v, mask))
        return q * states, states[:, -1]
