"""The block's arithmetic, around layers that are not transformers'."""

import math

import pytest

pytest.importorskip("torch")

import torch
from torch import nn
from torch.testing import assert_close

from assay_rl.nn.siamesenorm import SiameseNormBlock, SiameseNormOutput

FORMS = ["post_pre", "hybrid_pre"]
WIDTH = 4


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


class Stack(nn.Module):
    def __init__(self, depth, **settings):
        super().__init__()
        self.blocks = nn.ModuleList(
            SiameseNormBlock(layer(), layer(), WIDTH, i, **settings) for i in range(depth)
        )
        self.output = SiameseNormOutput(WIDTH)

    def forward(self, e):
        x = y = e
        for block in self.blocks:
            x, y = block(x, y)
        return self.output(x, y)

    def layers(self):
        """Yields each attention and MLP with its c."""
        for i, block in enumerate(self.blocks):
            yield block.self_attn, math.sqrt(2 * (i + 1))
            yield block.mlp, math.sqrt(2 * (i + 1))

    def zero(self, part):
        for name, weight in self.named_parameters():
            if part in name:
                nn.init.zeros_(weight)
        return self


def layer():
    return nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh())


def rms(z):
    return z / (z.square().mean(-1, keepdim=True) + 1e-6).sqrt()


@pytest.mark.parametrize(
    ("form", "after_attention", "after_mlp", "out"),
    [
        ("post_pre", [1.6485, 1.1314, 4.1314, 4], [1.166, 0.026, 4.1314, 2.9051], [1.3435, 0.4416]),
        ("hybrid_pre", [6.6284, 4, 8.1314, 4], [1.2108, -0.1469, 8.1314, 2.759], [1.4067, 0.1457]),
    ],
)
def test_the_worked_example(form, after_attention, after_mlp, out):
    attention = Function(lambda z: torch.tensor([z[1].item(), 0]))
    mlp = Function(lambda z: torch.tensor([0, -z[0].item()]))
    block, between = SiameseNormBlock(attention, mlp, 2, 0, form=form), []
    for norm in (block.mlp_x_norm, block.mlp_y_norm):
        norm.register_forward_pre_hook(lambda _, inputs: between.extend(inputs[0].tolist()))
    e = torch.tensor([3.0, 4.0])
    x, y = block(e, e)
    assert between == pytest.approx(after_attention, abs=6e-5)
    assert [*x.tolist(), *y.tolist()] == pytest.approx(after_mlp, abs=6e-5)
    assert SiameseNormOutput(2)(x, y).tolist() == pytest.approx(out, abs=6e-5)


def test_without_stream_x_it_is_pre_norm():
    stack, e = Stack(3).zero("x_norm"), torch.randn(2, 5, WIDTH)
    y = e
    for f, _ in stack.layers():
        y = y + f(rms(y))
    assert_close(stack(e), rms(y))


def test_without_stream_y_it_is_post_norm_with_scaled_updates():
    stack, e = Stack(3).zero("y_norm"), torch.randn(2, 5, WIDTH)
    x = rms(e)
    for f, c in stack.layers():
        x = rms(x + f(x) / c)
    assert_close(stack(e), x)


@pytest.mark.parametrize("form", FORMS)
def test_every_gain_acts_in_its_own_place(form):
    stack, e = Stack(2, form=form), torch.randn(5, WIDTH)
    for weight in stack.parameters():
        if weight.dim() == 1:
            nn.init.uniform_(weight, 0.5, 1.5)
    x = y = e
    for b, c in zip(stack.blocks, [math.sqrt(2), 2], strict=True):
        if form == "post_pre":
            x = b.attn_x_norm.weight * rms(x)
            r = b.self_attn(b.attn_in_norm.weight * rms(x + b.attn_y_norm.weight * rms(y)))
        else:
            r = b.self_attn(b.attn_x_norm.weight * x + b.attn_y_norm.weight * rms(y))
        x, y = b.mlp_x_norm.weight * rms(x + r / c), y + r
        r = b.mlp(b.mlp_in_norm.weight * rms(x + b.mlp_y_norm.weight * rms(y)))
        x, y = x + r / c, y + r
    end = stack.output
    joined = end.x_norm.weight * rms(x) + end.y_norm.weight * rms(y)
    assert_close(stack(e), end.final_norm.weight * rms(joined))


@pytest.mark.parametrize(("form", "gains"), [("post_pre", 6), ("hybrid_pre", 5)])
def test_gains_are_separate_and_start_at_one(form, gains):
    block = SiameseNormBlock(nn.Identity(), nn.Identity(), WIDTH, 0, form=form)
    assert [weight.tolist() for weight in block.parameters()] == [[1] * WIDTH] * gains
    assert len(list(SiameseNormOutput(WIDTH).parameters())) == 3


@pytest.mark.parametrize("form", FORMS)
def test_gradients_match_finite_differences(form):
    stack = Stack(2, form=form).double()
    names, weights = zip(*stack.named_parameters(), strict=True)

    def run(e, *weights):
        return torch.func.functional_call(stack, dict(zip(names, weights, strict=True)), e)

    e = torch.randn(2, WIDTH, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(run, (e, *weights), fast_mode=True)


@pytest.mark.parametrize("form", FORMS)
def test_both_streams_get_the_same_dropped_update_and_only_x_divides_it(form):
    ones = Function(torch.ones_like)
    block = SiameseNormBlock(ones, ones, 64, 7, form=form, norm=nn.Identity, dropout=0.5)
    zeros = torch.zeros(64)
    x, y = block(zeros, zeros)
    assert set(y.tolist()) == {0, 2, 4}
    assert_close(x, y / 4)
    assert set(block.eval()(zeros, zeros)[1].tolist()) == {2}


def test_it_takes_pytorchs_attention_with_a_mask_and_another_norm():
    class SelfAttention(nn.MultiheadAttention):
        def forward(self, z, mask):
            return super().forward(z, z, z, attn_mask=mask)

    block = SiameseNormBlock(SelfAttention(WIDTH, 2), layer(), WIDTH, 0, norm=nn.LayerNorm)
    e, future = torch.randn(5, WIDTH), torch.ones(5, 5).triu(1).bool()
    start = block(e[:3], e[:3], None)[0], block(e[:3], e[:3], future[:3, :3])[0]
    assert_close(block(e, e, mask=future)[0][:3], start[1])
    assert not torch.allclose(*start)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("where", [{"dtype": torch.bfloat16}, {"device": "meta"}])
def test_the_type_and_device_are_kept(form, where):
    e = torch.ones(2, WIDTH, **where)
    out = Stack(1, form=form).to(**where)(e)
    assert (out.dtype, out.device, out.shape) == (e.dtype, e.device, e.shape)


def test_mistakes_are_refused():
    with pytest.raises(ValueError, match="'A': use 'post_pre' or 'hybrid_pre'"):
        SiameseNormBlock(layer(), layer(), WIDTH, 0, form="A")
    with pytest.raises(ValueError, match="from 0"):
        SiameseNormBlock(layer(), layer(), WIDTH, -1)
    e = torch.ones(2, WIDTH)
    with pytest.raises(ValueError, match=r"\[2, 4\] into \[2, 1\]"):  # It would broadcast.
        SiameseNormBlock(layer(), nn.Linear(WIDTH, 1), WIDTH, 0)(e, e)
