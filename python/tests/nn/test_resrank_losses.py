"""ResRank's score and its two losses."""

import math

import pytest
import torch
from torch.nn.functional import cross_entropy

from assay_rl.nn.resrank import rank_loss, retrieval_loss
from assay_rl.nn.resrank._model import score

both = pytest.mark.parametrize("loss", [rank_loss, retrieval_loss])


@pytest.mark.parametrize("length", [1, 300])
def test_the_worked_example_holds_however_long_the_hidden_states(length):
    g, h = torch.tensor([[1.0, 0]]), torch.tensor([[[1.0, 0], [0, 1]]])
    scores = score(length * g, length * h, torch.tensor([[[0.6, 0.8], [1, 0]]]))
    assert scores[0].tolist() == pytest.approx([0.8944, 0.7071], abs=5e-5)
    assert rank_loss(scores, torch.tensor([[1, 0]])).item() == pytest.approx(0.0233, abs=5e-5)
    assert score(g, length * h, None).tolist() == [[1, 0]]


def test_rank_loss_sums_over_unequal_labels_and_averages_over_lists():
    scores = torch.tensor([[0.1, 0.3, 0.2], [0.5, 0.4, 0.6], [0.9, 0.1, 0.3]])
    labels = torch.tensor([[2, 1, 0], [1, 1, 0], [1, 1, 1]])
    want = sum(math.log1p(math.exp(gap / 0.05)) for gap in (0.2, 0.1, -0.1, 0.1, 0.2)) / 2
    assert rank_loss(scores, labels).item() == pytest.approx(want)


@pytest.mark.parametrize(
    ("labels", "contests"),
    [
        ([0, 1, 0, 0], [[1, 0, 2, 3]]),
        ([1, 3, 2, 0], [[1, 0, 2, 3]]),  # A teacher's order has one positive.
        ([1, 0, 1, 0], [[0, 1, 3], [2, 1, 3]]),  # Positives do not compete.
    ],
)
def test_retrieval_loss_is_infonce(labels, contests):
    cosines = torch.tensor([0.3, 0.35, 0.2, 0.4])
    want = cross_entropy(cosines[torch.tensor(contests)] / 0.05, torch.tensor([0] * len(contests)))
    torch.testing.assert_close(retrieval_loss(cosines[None], torch.tensor([labels])), want)


@both
def test_padding_reaches_neither_value_nor_gradient(loss):
    scores = torch.tensor([[0.2, math.nan, 0.3, math.inf], [math.nan] * 4], requires_grad=True)
    value = loss(scores, torch.tensor([[1, 9, 0, -9]] * 2), scores.isfinite())
    bare = torch.tensor([[0.2, 0.3]], requires_grad=True)
    want = loss(bare, torch.tensor([[1, 0]]))
    (value + want).backward()
    torch.testing.assert_close(value, want)
    assert scores.grad.tolist() == [[bare.grad[0, 0], 0, bare.grad[0, 1], 0], [0] * 4]


@both
@pytest.mark.parametrize("shape", [(2, 3), (2, 0), (0, 3)])
def test_no_pair_gives_zero(loss, shape):
    scores = torch.rand(shape, requires_grad=True)
    value = loss(scores, torch.ones(shape))
    value.backward()
    assert value == 0 and not scores.grad.any()


@both
def test_types_devices_and_bad_arguments(loss):
    x = torch.tensor([[1.0, 0]])
    assert loss(x.bfloat16(), x).dtype == torch.float32
    assert loss(x.double(), x).dtype == torch.float64
    assert loss(x.to("meta"), x.to("meta")).is_meta
    with pytest.raises(ValueError, match="lists, passages"):
        loss(x, x[0])
    with pytest.raises(ValueError, match="temperature"):
        loss(x, x, temperature=0)
