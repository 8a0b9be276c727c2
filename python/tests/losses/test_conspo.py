import math

import pytest

torch = pytest.importorskip("torch")

from assay_rl.losses import ConSPO  # noqa: E402

SCORES = torch.tensor([[-0.5, -0.9, -0.6, -1.4]], dtype=torch.float64)
PASSED = torch.tensor([[True, True, False, False]])
SIDES = (PASSED, ~PASSED, 1.0)
SHARP = ConSPO(temperature=0.5)


def test_the_worked_example():
    assert SHARP.loss(SCORES, *SIDES).item() == pytest.approx(0.5227, abs=1e-4)
    expected = [0.2729, 0.3639, -0.5299, -0.1070]
    assert SHARP.credits(SCORES, *SIDES)[0].tolist() == pytest.approx(expected, abs=1e-4)
    margins = [ConSPO().margin_at(u) for u in (0, 0.1, 0.15, 0.3, 1)]
    assert margins == pytest.approx([0, 0.025, 0.05, 0.1, 0.1])


def test_credits_have_their_closed_form():
    torch.manual_seed(0)
    scores, kind = torch.randn(30, 5, dtype=torch.float64), torch.randint(3, (30, 5))
    passed, failed = kind == 0, kind == 1
    usable = (passed.any(1) & failed.any(1)).nonzero().flatten()
    expected = torch.zeros_like(scores)
    for g in usable:
        own, others = ((scores[g, passed[g]] - 0.1) / 0.5).exp(), (scores[g, failed[g]] / 0.5).exp()
        z = own + others.sum()
        expected[g, passed[g]] = (1 - own / z) / len(own)
        expected[g, failed[g]] = -others * (1 / z).mean()
    assert 0 < len(usable) < 30

    scores[kind == 2] = math.nan
    credits = SHARP.credits(scores, passed, failed, 1)
    torch.testing.assert_close(credits, expected / len(usable), atol=1e-12, rtol=0)
    torch.testing.assert_close(credits, SHARP.credits(scores + 300, passed, failed, 1))
    assert credits.sum(1).abs().max() < 1e-12


def test_credit_goes_where_the_order_is_worst():
    before = SHARP.credits(SCORES, *SIDES)[0]
    assert SHARP.credits(SCORES + torch.tensor([0, 0, 0, 0.3]), *SIDES)[0, 3] < before[3]
    assert (ConSPO(temperature=0.5, margin=0.3).credits(SCORES, *SIDES)[0] > before)[:2].all()
    flat = ConSPO(temperature=1e6).credits(SCORES, *SIDES)[0]
    assert flat.tolist() == pytest.approx([1 / 3, 1 / 3, -1 / 3, -1 / 3], abs=1e-5)


def test_one_pair_is_bradley_terry():
    loss = ConSPO(margin=0).loss(SCORES[:, 1:3], PASSED[:, 1:3], ~PASSED[:, 1:3], 1)
    assert loss.item() == pytest.approx(math.log(1 + math.exp(0.3)))


def test_no_usable_group_gives_a_zero_with_a_gradient():
    scores = SCORES.clone().requires_grad_()
    loss = SHARP.loss(scores, PASSED, torch.zeros_like(PASSED), 1)
    loss.backward()
    assert loss == 0
    assert scores.grad.tolist() == [[0] * 4]


def test_scores_are_means_over_the_response_in_float32():
    logps = torch.full((2, 1000), -0.3, dtype=torch.bfloat16)
    logps[:, 0] = -math.inf
    mask = torch.ones(2, 1000)
    mask[:, 0] = mask[1] = 0
    assert ConSPO.scores(logps, mask).tolist() == pytest.approx([logps[0, 1].item(), 0])


def test_tensors_stay_on_their_device():
    scores, passed = SCORES.to("meta"), PASSED.to("meta")
    assert SHARP.credits(scores, passed, ~passed, 1).device.type == "meta"


@pytest.mark.parametrize("bad", [{"margin": -1}, {"ramp": 30}, {"temperature": math.nan}])
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        ConSPO(**bad)
