"""QGS's arithmetic: the recurrence, causality, the losses, the groups and GAUC."""

import itertools
import math

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import AutoModel

from assay_rl.nn.qgs import QGSConfig, QGSModel, gauc
from assay_rl.nn.qgs._next_item import next_item_loss
from assay_rl.nn.qgs._recurrence import scan, step

HISTORY = ("query_embeds", "item_embeds", "item_features", "attention_mask")
GROUPS = {"statistics": 1, "match": 2}  # Not in the order of their names.


def build(**settings):
    """Gives a model with no weight left at its tame initial value."""
    torch.manual_seed(0)
    sizes = {"embedding_size": 6, "hidden_size": 8, "group_size": 4, "feature_groups": GROUPS}
    model = QGSModel(QGSConfig(**sizes | settings))
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    return model


def draw(length=7, users=2, features=3):
    """Gives two candidates for each step, the first of them clicked."""
    return {
        "query_embeds": torch.randn(users, length, 6),
        "item_embeds": torch.randn(users, length, 6),
        "item_features": torch.randn(users, length, features),
        "attention_mask": torch.ones(users, length, dtype=torch.long),
        "candidate_embeds": torch.randn(users, 2 * length, 6),
        "candidate_features": torch.randn(users, 2 * length, features),
        "candidate_steps": torch.arange(length).repeat_interleave(2).repeat(users, 1),
        "candidate_ids": torch.arange(users * 2 * length).view(users, -1),
        "labels": torch.tensor([1, 0]).repeat(users, length),
    }


def part(batch, start, end):
    piece = {name: batch[name][:, start:end] for name in HISTORY}
    piece |= {name: batch[name][:, 2 * start : 2 * end] for name in batch.keys() - piece.keys()}
    return piece | {"candidate_steps": piece["candidate_steps"] - start}


def gradients(model, batch):
    return torch.autograd.grad(model(**batch).loss, list(model.parameters()))


@pytest.mark.parametrize(("gamma", "states"), [(0.5, [2, 5, 3.5]), (1, [2, 6, 7]), (0, [2, 4, 1])])
def test_worked_example(gamma, states):
    values, forget = torch.tensor([2.0, 4, 1]), torch.tensor(1.0 - gamma)
    parallel = scan(torch.zeros(1, 1), forget.expand(1, 3, 1), values.view(1, 3, 1))
    assert parallel.flatten().tolist() == states
    stepwise = itertools.accumulate(values, lambda state, value: step(state, forget, value))
    assert list(stepwise) == states


def test_scan_is_the_recurrence_at_every_short_length():
    torch.manual_seed(0)
    for length in range(1, 19):
        first, (forget, values) = torch.randn(2, 3), torch.rand(2, 2, length, 3)
        states = [first]
        for t in range(length):
            states.append((1 - forget[:, t]) * states[-1] + values[:, t])
        assert_close(scan(first, forget, values), torch.stack(states[1:], 1))


def test_scan_is_accurate_for_any_decay_over_a_long_history():
    forget = torch.tensor([1, 1 - 1e-7, 0.5, 1e-2, 1e-4, 1e-6, 1e-9, 0], requires_grad=True)
    length = 100_001
    states = scan(torch.zeros(1, 8), forget.expand(1, length, 8), torch.ones(1, length, 8))
    powers = (1 - forget.double()) ** torch.arange(length)[:, None]
    assert_close(states[0].double(), powers.cumsum(0), rtol=1e-5, atol=0)
    (slope,), (exact,) = (torch.autograd.grad(y.sum(), forget) for y in (states[0, -1], powers))
    assert_close(slope, exact, rtol=1e-4, atol=0)


def test_layer_is_its_formula():
    layer, x = build().layers[0], torch.randn(1, 5, 8)
    q, k, v, u = torch.nn.functional.silu(layer.project(layer.norm(x[0]))).chunk(4, -1)
    state, expected = torch.zeros(8), []
    for t in range(5):
        state = layer.decay_bias.sigmoid() * state + k[t] * v[t]
        read = q[t] * state
        expected.append(x[0, t] + layer.output(read / (read.square().mean() + 1e-6).sqrt() * u[t]))
    outputs, last = layer(x, torch.ones(1, 5, dtype=torch.bool), torch.zeros(1, 8))
    assert_close((outputs[0], last[0]), (torch.stack(expected), state))


@pytest.mark.parametrize("size", [1, 13])
@torch.no_grad()
def test_stepwise_and_parallel_forms_agree(size):
    model, batch = build(), draw(70)
    batch["attention_mask"] = torch.rand(2, 70) < 0.8
    whole, state, logits = model(**batch), None, []
    for start in range(0, 70, size):
        output = model(**part(batch, start, start + size) | {"labels": None}, state=state)
        state = output.state
        logits.append(output.logits)
    assert_close(torch.cat(logits, 1), whole.logits, atol=1e-5, rtol=0)
    assert_close(state, whole.state, atol=1e-5, rtol=1e-5)


def test_a_step_sees_earlier_steps_and_only_the_query_of_its_own():
    model, batch = build(), draw()
    inputs = {name: x.requires_grad_() for name, x in batch.items() if x.is_floating_point()}
    output = model(**batch)

    def reached(value):
        slopes = torch.autograd.grad(value, inputs, retain_graph=True, materialize_grads=True)
        assert not any(slope[1].any() for slope in slopes.values()), "another user was read"
        return [slope[0].any(-1).nonzero().flatten().tolist() for slope in slopes.values()]

    past = [[0, 1, 2, 3], [0, 1, 2], [0, 1, 2]]
    assert reached(output.next_item_embeds[0, 3, 0]) == [*past, [], []]
    assert reached(output.logits[0, 6]) == [*past, [6], [6]]


def test_the_future_cannot_alter_the_past():
    model, batch = build(), draw()
    before = model(**batch).logits
    batch["query_embeds"][:, 4:] = batch["item_embeds"][:, 3:] = torch.nan
    batch["labels"] = 1 - batch["labels"]
    assert torch.equal(model(**batch).logits[:, :8], before[:, :8])


class Work(TorchDispatchMode):
    """Counts operations, and the elements that those which are not views read and write."""

    operations = elements = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if not function.is_view:
            self.operations += 1
            self.elements += sum(
                x.numel() for x in tree_leaves([args, result]) if torch.is_tensor(x)
            )
        return result


def test_training_is_linear_in_work_and_logarithmic_in_rounds():
    model, counts = build(pool_size=32, num_hidden_layers=1), []
    for length in (128, 256, 4096):
        batch = draw(length, users=1)
        with Work() as work:
            gradients(model, batch)
        counts.append(work)
    short, twice, long = counts
    per_step = (twice.elements - short.elements) / 128
    assert (long.elements - twice.elements) / (4096 - 256) == pytest.approx(per_step, rel=1e-3)
    assert long.operations - twice.operations == 4 * (twice.operations - short.operations)


@pytest.mark.parametrize("at", [0, 3, 7])
def test_padding_changes_no_value_or_gradient(at):
    model, batch, padded = build(), draw(), {}
    fills = {"attention_mask": 0, "candidate_steps": -1, "candidate_ids": 0, "labels": 1}
    steps = batch["candidate_steps"]
    for name, x in (batch | {"candidate_steps": steps + 2 * (steps >= at)}).items():
        filler = torch.full_like(x[:, :2], fills.get(name, math.nan))
        padded[name] = torch.cat([x[:, :at], filler, x[:, at:]], 1)
    got, want = model(**padded), model(**batch)
    assert_close(got.logits[padded["candidate_steps"] >= 0], want.logits.flatten())
    assert_close((got.loss, got.state), (want.loss, want.state))
    assert_close(gradients(model, padded), gradients(model, batch))


def test_an_empty_history_is_a_state_of_zero():
    model, batch = build(), draw()
    batch["attention_mask"].zero_()
    output = model(**batch)
    assert not output.state.any()
    assert_close(model(**part(batch, 6, 7)).logits, output.logits[:, 12:])


def test_nothing_to_learn_from_gives_no_loss():
    model, batch = build(), draw()
    batch["labels"].fill_(-100)
    assert model(**batch).loss == 0
    assert not any(slope.any() for slope in gradients(model, batch))


def test_loss_is_bce_plus_infonce():
    model, batch = build(contrastive_weight=0.5), draw()
    output = model(**batch)
    bce = torch.nn.functional.binary_cross_entropy_with_logits(output.logits, 1.0 * batch["labels"])
    z, items = (
        output.next_item_embeds.flatten(0, 1),
        batch["candidate_embeds"][:, ::2].flatten(0, 1),
    )
    cosines = torch.cosine_similarity(z[:, None], items, -1)
    infonce = torch.nn.functional.cross_entropy(cosines / 0.1, torch.arange(14))
    assert_close(output.loss, bce + 0.5 * infonce)


@pytest.mark.parametrize(
    ("items", "searches", "pool_size", "negatives"),
    [
        ([0, 1, 2], [0, 1, 2], 8, [2, 2, 2]),
        ([0, 0, 2], [0, 1, 2], 8, [1, 1, 2]),  # The same item.
        ([0, 1, 2], [0, 1, 1], 8, [2, 1, 1]),  # Two clicks of one search.
        ([1, 2, 3], [1, 2, 3], 2, [1, 0, 1]),  # Two pools, one of them padded.
    ],
)
def test_which_clicks_are_negatives(items, searches, pool_size, negatives):
    vectors, ids = torch.eye(3), (torch.tensor(items), torch.tensor(searches))
    loss = next_item_loss(3 * vectors, 2 * vectors, *ids, 0.5, pool_size)
    assert loss == pytest.approx(sum(math.log1p(n * math.exp(-2)) for n in negatives) / 3, rel=1e-5)


def test_a_missing_group_is_masked():
    model, batch = build(), draw()
    batch["candidate_features"][..., 0] = torch.nan  # Half of "match" is enough to lose it all.
    batch["candidate_features"][0, 0] = batch["item_features"][0, 0] = torch.nan
    before = model(**batch).logits
    assert all(slope.isfinite().all() for slope in gradients(model, batch))
    match, statistics = model.groups.embed
    match.bias.data += torch.randn(4)
    assert torch.equal(model(**batch).logits, before)
    statistics.bias.data += torch.randn(4)
    assert (model(**batch).logits != before).flatten().tolist() == [False] + [True] * 27


def test_groups_attend_to_each_other():
    values = torch.randn(3, requires_grad=True)
    build().groups(values, torch.tensor([True, True]))[0].backward()
    assert values.grad.all()


@pytest.mark.parametrize("groups", [GROUPS, None])
def test_saving_and_loading(groups, tmp_path):
    model, batch = build(feature_groups=groups), draw(features=3 if groups else 0)
    model.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path)
    assert_close(dict(loaded(**batch)), dict(model(**batch)), atol=0, rtol=0)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_other_precisions(dtype, tmp_path):
    model, batch = build(), draw(300)
    batch["item_features"][0, 0] = 1e9
    model.save_pretrained(tmp_path)
    output = QGSModel.from_pretrained(tmp_path, dtype=dtype)(**batch)
    assert output.state.dtype == output.loss.dtype == torch.promote_types(dtype, torch.float32)
    assert (output.logits - model(**batch).logits).abs().mean() < 0.05


def test_autocast():
    model, batch = build(), draw()
    with torch.autocast("cpu", torch.bfloat16):
        loss = model(**batch).loss
    assert_close(loss, model(**batch).loss, atol=0, rtol=0.02)


def test_gradient_checkpointing_recomputes_the_same_gradients():
    model, batch, calls = build().train(), draw(), []
    plain = gradients(model, batch)
    model.gradient_checkpointing_enable()
    model.layers[0].project.register_forward_hook(lambda *_: calls.append(1))
    assert_close(gradients(model, batch), plain)
    assert len(calls) == 2


def test_no_tensor_is_made_on_the_default_device():
    batch = {name: x.to("meta") for name, x in draw().items()}
    assert build().to("meta")(**batch | {"labels": None}).logits.is_meta


@pytest.mark.parametrize("name", [*draw(), "state"])
def test_a_wrong_shape_is_refused(name):
    batch = draw() | {"state": torch.zeros(2, 3, 8)}
    with pytest.raises(ValueError, match=name):
        build()(**batch | {name: batch[name][0]})


@pytest.mark.parametrize(
    "setting",
    [
        {"temperature": 0},
        {"pool_size": 1},
        {"feature_groups": {"a": 0}},
        {"contrastive_weight": -1},
    ],
)
def test_a_bad_setting_is_refused(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        QGSConfig(**setting)


def test_gauc():
    scores = [[3, 1, 2, 0], [5, 5, math.nan, 9], [1, 2, 3, 4]]
    labels = [[1, 1, 0, 0], [1, 0, -100, -100], [0, 0, 0, 0]]
    assert gauc(scores, labels) == pytest.approx((4 * 0.75 + 2 * 0.5) / 6)
    assert gauc(scores, labels, ["a", "b", "b"]) == pytest.approx((4 * 0.75 + 6 * 0.9) / 10)
    assert math.isnan(gauc(scores[2:], labels[2:]))
    assert math.isnan(gauc([[math.nan, 0]], [[1, 0]]))
    with pytest.raises(ValueError, match="scores come first"):
        gauc(labels, scores)
    with pytest.raises(ValueError, match="with 1 users"):
        gauc(scores, labels, ["a"])
