"""The two-stream block. Stream x is normalised as in Post-Norm, and y is a plain sum of updates.

Both start as the embeddings. In block l, counted from 0, c = sqrt(2 (l + 1)), and each N is a
norm with a gain of its own. For f = attention and then f = MLP, the form `post_pre` computes

    x = N(x);  r = f(N(x + N(y)));  x = x + r / c;  y = y + r

`hybrid_pre` leaves x as it is before attention, where r = f(g·x + N(y)) with a learned vector g.
After the last block the output is N(N(x) + N(y)).

These are the forms of the authors' code (arXiv 2602.08064), which adds c and the norm of f's input
to the paper's figure. Their language model's settings are not published, so `hybrid_pre` is the
path through that code which HybridNorm, its ancestor, suggests.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

POST_PRE, HYBRID_PRE = "post_pre", "hybrid_pre"


def check_form(form: str) -> None:
    if form not in (POST_PRE, HYBRID_PRE):
        raise ValueError(f"form is {form!r}: use {POST_PRE!r} or {HYBRID_PRE!r}")


def _rms_norm(width: int) -> nn.Module:
    return nn.RMSNorm(width, eps=1e-6)


class Gain(nn.Module):  # type: ignore[misc, unused-ignore]
    """A norm's gain, without its division."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(width))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.ones_(self.weight)

    def forward(self, x: Tensor) -> Tensor:
        return self.weight * x


class SiameseNormBlock(nn.Module):  # type: ignore[misc, unused-ignore]
    """Maps the streams (x, y), each [..., width], to the next (x, y).

    Args:
        attention: Maps [..., width] to the same shape, or to a tuple that begins with it. It also
            gets the other arguments of a call to the block, such as a mask or a cache.
        mlp: The same, with no other arguments. Neither should add a residual of its own.
        width: The size of the last axis.
        index: The block's place in its stack, counted from 0.
        form: "post_pre" or "hybrid_pre". The second has no norm on attention's input, so give it
            an attention that normalises its queries, keys and values.
        norm: Makes a norm of a given width. By default it is an RMS norm with ε = 1e-6.
        dropout: The rate at which an update's entries are dropped, for both streams alike.
    """

    def __init__(
        self,
        attention: nn.Module,
        mlp: nn.Module,
        width: int,
        index: int,
        *,
        form: str = POST_PRE,
        norm: Callable[[int], nn.Module] = _rms_norm,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        check_form(form)
        if index < 0:
            raise ValueError(f"index is {index}: number the blocks from 0")
        self.form, self.divisor = form, math.sqrt(2 * (index + 1))
        self.self_attn, self.mlp, self.dropout = attention, mlp, nn.Dropout(dropout)
        # Trainers spare parameters from weight decay by name, so g too is called a norm.
        self.attn_x_norm = norm(width) if form == POST_PRE else Gain(width)
        self.attn_y_norm = norm(width)
        self.attn_in_norm = norm(width) if form == POST_PRE else nn.Identity()
        self.mlp_x_norm, self.mlp_y_norm, self.mlp_in_norm = norm(width), norm(width), norm(width)

    def forward(self, x: Tensor, y: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        scaled = self.attn_x_norm(x)
        if self.form == POST_PRE:  # In the other form, g reaches attention and not the stream.
            x = scaled
        mixed = self.attn_in_norm(scaled + self.attn_y_norm(y))
        x, y = self._update(x, y, self.self_attn(mixed, *args, **kwargs))
        x = self.mlp_x_norm(x)
        return self._update(x, y, self.mlp(self.mlp_in_norm(x + self.mlp_y_norm(y))))

    def _update(self, x: Tensor, y: Tensor, output: Any) -> tuple[Tensor, Tensor]:
        r = self.dropout(output[0] if isinstance(output, tuple) else output)
        if r.shape != x.shape:
            raise ValueError(
                f"a layer turned {list(x.shape)} into {list(r.shape)}: "
                "the attention and the MLP must each keep their input's shape"
            )
        return x.add(r, alpha=1 / self.divisor), y + r

    def extra_repr(self) -> str:
        return f"form={self.form!r}, divisor={self.divisor:.4g}"


class SiameseNormOutput(nn.Module):  # type: ignore[misc, unused-ignore]
    """Joins the last block's streams into one, in place of a stack's final norm."""

    def __init__(self, width: int, *, norm: Callable[[int], nn.Module] = _rms_norm) -> None:
        super().__init__()
        self.x_norm, self.y_norm, self.final_norm = norm(width), norm(width), norm(width)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return self.final_norm(self.x_norm(x) + self.y_norm(y))
