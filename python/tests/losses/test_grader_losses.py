"""AFRL's distillation loss and RAG-Match's calibration loss, as functions."""

import math

import pytest

torch = pytest.importorskip("torch")

from assay_rl.losses import calibration_loss, distillation_loss  # noqa: E402

# AFRL's worked example: a teacher's log-probabilities for the grades 0 to 4.
LOG_P = torch.tensor([[-6, -4, -1.6, -0.7, -1.9]])
# At T = 2 this teacher is 3/4, 1/4 and 0, and a student with equal logits a third each.
TEACHER = torch.tensor([[0.9, 0.1, 0]])
SOFT = 4 * (0.75 * math.log(2.25) + 0.25 * math.log(0.75))


def test_distilling_the_worked_example_gives_its_probabilities_and_score():
    logits = torch.zeros(1, 5, requires_grad=True)
    for _ in range(400):
        (gradient,) = torch.autograd.grad(distillation_loss(logits, LOG_P.exp()), logits)
        logits = logits - 3 * gradient
    p = logits.detach().softmax(-1)[0]
    assert p.tolist() == pytest.approx([0.003, 0.021, 0.232, 0.572, 0.172], abs=1e-3)
    assert float(p @ torch.arange(5.0)) == pytest.approx(2.889, abs=1e-3)


@pytest.mark.parametrize(
    ("gold", "settings", "want"),
    [
        (None, {}, SOFT),
        ([-100, -100], {}, SOFT),
        ([0, 2], {}, SOFT + 0.5 * math.log(3)),
        ([0, -100], {}, SOFT + 0.25 * math.log(3)),  # a mean over all rows
        ([0, 2], {"gold_weight": 2}, SOFT + 2 * math.log(3)),
        (None, {"temperature": 1}, 0.9 * math.log(2.7) + 0.1 * math.log(0.3)),
    ],
)
def test_distillation_by_hand(gold, settings, want):
    gold = gold and torch.tensor(gold)
    loss = distillation_loss(torch.zeros(2, 3), TEACHER.expand(2, -1), gold, **settings)
    assert loss.item() == pytest.approx(want)


def test_the_gradient_is_the_softened_gap_plus_the_unsoftened_one_to_gold():
    logits = torch.tensor([[1.0, -2, 0.5]], requires_grad=True)
    teacher = TEACHER.clone().requires_grad_()
    distillation_loss(logits, teacher, torch.tensor([1])).backward()
    soft = 2 * ((logits / 2).softmax(-1) - torch.tensor([0.75, 0.25, 0]))
    hard = 0.5 * (logits.softmax(-1) - torch.tensor([0, 1, 0]))
    torch.testing.assert_close(logits.grad, soft + hard)
    assert teacher.grad is None


def test_a_label_that_both_rule_out_leaks_nothing():
    logits = torch.tensor([[0, 0, -math.inf]], requires_grad=True)
    loss = distillation_loss(logits, TEACHER, torch.tensor([-100]))
    loss.backward()
    assert loss.item() == pytest.approx(4 * (0.75 * math.log(1.5) + 0.25 * math.log(0.5)))
    assert logits.grad[0].tolist() == pytest.approx([-0.5, 0.5, 0])


def test_a_teacher_with_no_probability_is_not_taken_for_a_perfect_fit():
    assert distillation_loss(torch.zeros(1, 3), torch.zeros(1, 3)).isnan()


def test_the_worked_example_of_calibration():
    values = torch.tensor([[2], [-1], [math.log(0.7)]], requires_grad=True)
    loss = calibration_loss(*values)
    loss.backward()
    assert loss.item() == pytest.approx(0.9110, abs=5e-5)
    assert calibration_loss(*values, grade_weight=0).item() == pytest.approx(0.5544, abs=5e-5)
    pull = 0.1 / (1 + math.exp(0.3))
    assert values.grad.flatten().tolist() == pytest.approx([-pull, pull, -1])


def test_calibration_is_a_mean_and_finite_at_a_wide_margin():
    loss = calibration_loss(torch.tensor([-1e4, 1e4]), torch.zeros(2), torch.zeros(2), beta=0.5)
    assert loss.item() == 2500


def both(rows, **kind):
    x = torch.linspace(0.1, 3, rows * 3).view(rows, 3).to(**kind)
    gold = torch.zeros(rows, dtype=torch.long, device=x.device)
    return torch.stack([distillation_loss(x, x, gold), calibration_loss(*x.T)])


def test_precision_devices_and_no_rows():
    assert both(4, dtype=torch.float64).dtype == torch.float64
    torch.testing.assert_close(
        both(300, dtype=torch.bfloat16), both(300, device="cpu"), atol=1e-3, rtol=0
    )
    assert both(4, device="meta").is_meta
    assert both(0, device="cpu").tolist() == [0, 0]


@pytest.mark.parametrize(
    ("loss", "shapes", "settings", "error"),
    [
        (distillation_loss, [(2, 9), (2, 3)], {}, "labels' columns"),
        (distillation_loss, [(3,), (3,)], {}, "rows, labels"),
        (distillation_loss, [(2, 3), (2, 3), (2, 3)], {}, "one index"),
        (distillation_loss, [(2, 3), (2, 3)], {"temperature": 0}, "temperature"),
        (distillation_loss, [(2, 3), (2, 3)], {"gold_weight": math.nan}, "gold_weight"),
        (calibration_loss, [(2,), (2,), (2, 1)], {}, "one value a pair"),
        (calibration_loss, [(2,)] * 3, {"beta": 0}, "beta"),
        (calibration_loss, [(2,)] * 3, {"grade_weight": -1}, "grade_weight"),
    ],
)
def test_bad_arguments(loss, shapes, settings, error):
    with pytest.raises(ValueError, match=error):
        loss(*map(torch.ones, shapes), **settings)
