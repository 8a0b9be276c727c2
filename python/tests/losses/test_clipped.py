"""The clipped loss under ETR's widths, and the mode-balanced loss that is built on it."""

import math

import pytest

torch = pytest.importorskip("torch")

from assay_rl import Assay  # noqa: E402
from assay_rl.losses import Stepwise, clipped_loss  # noqa: E402

RATIOS = torch.tensor([[1.3], [0.75], [0.9], [1.3]], dtype=torch.float64)


def test_the_worked_example_on_the_engines_widths():
    recipe = {"rewards": {"r": {"type": "given"}}, "advantage": {"estimator": "grpo"}}
    recipe["advantage"]["clip"] = "signed"
    with Assay(recipe, store="none") as assay:
        [result] = assay.score([{"responses": [{"rewards": {"r": r}} for r in (1, 0, 0, 0)]}])
    advantages, clip = (
        torch.tensor([each[name] for each in result["rollouts"]], dtype=torch.float64)
        for name in ("advantage", "clip")
    )
    assert clip.tolist() == pytest.approx((0.2 + 0.1 * advantages.tanh() + 0.075).tolist(), 1e-9)

    for width, expected, learns in [
        (clip, [-1.95, 0.3856, 0.45, 0.65], True),
        (0.2, [-1.8, 0.4, 0.45, 0.65], False),
    ]:
        log_ratio = RATIOS.log().requires_grad_()
        loss = clipped_loss(log_ratio, advantages, width, torch.ones(4, 1))
        loss.sum().backward()
        assert loss.flatten().tolist() == pytest.approx(expected, abs=1e-4)
        assert bool(log_ratio.grad[0]) == learns


def test_the_gradient_vanishes_just_where_the_clip_acts():
    torch.manual_seed(0)
    log_ratio = (torch.randn(50, 20) * 0.4).requires_grad_()
    advantages, clip = torch.randn(50), (0.1 + 0.3 * torch.rand(50)).requires_grad_()
    clipped_loss(log_ratio, advantages, clip, torch.ones(50, 20)).sum().backward()
    ratio, a, width = log_ratio.exp(), advantages[:, None], clip[:, None]
    held = (a > 0) & (ratio > 1 + width) | (a < 0) & (ratio < 1 - width)
    assert held.any()
    assert torch.equal(log_ratio.grad == 0, held)
    assert clip.grad is None


def test_nothing_leaks_from_a_masked_place():
    log_ratio = torch.tensor([[0.1, math.nan, math.inf]], requires_grad=True)
    advantages = torch.tensor([[2.0, math.nan, 1.0]])
    loss = clipped_loss(log_ratio, advantages, 0.2, torch.tensor([[1, 0, 0]]))
    loss.sum().backward()
    assert loss[0].tolist() == pytest.approx([-2 * math.exp(0.1), 0, 0])
    assert log_ratio.grad[0].tolist() == pytest.approx([-2 * math.exp(0.1), 0, 0])


def test_bfloat16_is_widened_before_the_ratio_is_taken():
    log_ratio = torch.full((1, 1), 0.001, dtype=torch.bfloat16)  # Its exp there is exactly 1.
    loss = clipped_loss(log_ratio, torch.ones(1, dtype=torch.bfloat16), 0.2, torch.ones(1, 1))
    assert loss.item() == pytest.approx(-1.001, abs=1e-5)


def test_tensors_stay_on_their_device():
    values, mask = torch.zeros(2, 3, device="meta"), torch.ones(2, 3, device="meta").bool()
    weights = Stepwise().weights(mask, mask)
    assert Stepwise().loss(values, values, weights, values, mask).device.type == "meta"


def test_the_label_counts_five_times():
    objective = Stepwise(sft_weight=0.5)
    weights = objective.weights(torch.tensor([[True, False, False]]), torch.tensor([[1, 1, 0]]))
    loss = objective.loss(
        torch.zeros(1, 3),
        torch.tensor([[1.0, -2.0, 9.0]]),
        weights,
        torch.tensor([[-1.0, -3.0, math.nan]]),
        torch.tensor([[1, 1, 0]]),
    )
    assert loss.item() == pytest.approx(-(5 - 2) / 6 + 0.5 * 2)


@pytest.mark.parametrize(
    ("gamma", "expected"),
    [
        (0, [0.999, 0.001, 0]),
        (0.1, [0.841, 0.116, 0.044]),
        (0.3, [0.688, 0.215, 0.097]),
        (1, [0.567, 0.277, 0.156]),
    ],
)
def test_the_likelihood_term_stops_the_collapse(gamma, expected):
    rewards, expert = torch.tensor([[1], [0.8], [0.6]]), torch.tensor([0.5, 0.3, 0.2])
    texts = torch.tensor([[0] * 5 + [1] * 3 + [2] * 2])
    logits, objective = expert.log().requires_grad_(), Stepwise(sft_weight=gamma)
    for _ in range(3000 if gamma == 0 else 600):  # The others have settled by then.
        logps = logits.log_softmax(0)[:, None]
        # Weighting each action by its probability gives the exact gradient.
        old = logps.detach()
        loss = objective.loss(logps - old, rewards, old.exp(), logps[texts, 0], texts >= 0)
        logits = (logits - torch.autograd.grad(loss, logits)[0]).detach().requires_grad_()
    assert logits.softmax(0).tolist() == pytest.approx(expected, abs=1e-3)


def test_no_experts_is_an_error_unless_their_weight_is_zero():
    policy, none = torch.ones(1, 1), torch.ones(0, 1)
    assert Stepwise(sft_weight=0).loss(policy * 0, policy, policy, none, none) == -1
    with pytest.raises(ValueError, match="sft_weight=0"):
        Stepwise().loss(policy, policy, policy, none, none)
