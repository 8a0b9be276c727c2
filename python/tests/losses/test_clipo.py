import copy
import json
import math

import pytest

torch = pytest.importorskip("torch")

from assay_rl.losses import CLIPO, ContrastiveHead  # noqa: E402

LOSSES = {
    "infonce_loss": "infonce",
    "supcon_loss_out": "supcon_out",
    "supcon_loss_in": "supcon_in",
    "soft_nn_loss": "soft_nn",
}


def head_with(weight, /, **settings):
    weight = torch.as_tensor(weight, dtype=torch.float64)
    head = ContrastiveHead(weight.size(1), CLIPO(width=len(weight), **settings)).double()
    head.weights[0].data.copy_(weight)
    return head


def check_vector(case):
    params, expected = case["params"], case["expected"]
    head = head_with(
        case["W"],
        loss=LOSSES[params["loss"]],
        scope=params["level"].removesuffix("_level"),
        temperature=params["tau"],
        weight=params["lambda"],
        floor=params["floor"],
        learning_rate=params["lr"],
        weight_decay=params["weight_decay"],
    )
    members = [[i for i, g in enumerate(case["group"]) if g == n] for n in set(case["group"])]
    size = max(map(len, members))
    place = torch.tensor([rows + [-1] * (size - len(rows)) for rows in members])
    hidden = torch.tensor([*case["hidden"], [math.nan] * 6], dtype=torch.float64)[place]
    correct = torch.tensor([*case["correct"], -1])[place]
    draws = torch.zeros(len(case["correct"]) + 1, dtype=torch.float64)
    for rows in members:
        for i in rows:
            positives = [j for j in rows if j != i and case["correct"][j]]
            if "positive" in case and case["positive"][i] in positives:
                draws[i] = (positives.index(case["positive"][i]) + 0.5) / len(positives)

    rewards, losses, anchors = head.step(hidden, correct == 1, correct == 0, draws[place])
    order = place[place >= 0].argsort()
    found = {
        "per_rollout_loss": losses[place >= 0][order],
        "contrastive_reward": rewards[place >= 0][order],
        "loss": losses.sum() / anchors.sum().clamp(min=1),
        "grad_W": head.weights[0].grad,
        "W_after_step": head.weights[0].data,
    }
    for name, value in expected.items():
        wanted = torch.tensor(value, dtype=torch.float64)
        torch.testing.assert_close(found[name], wanted, atol=1e-6, rtol=1e-6, msg=case["name"])
    if "W_after_step" not in expected:
        assert head.weights[0].tolist() == case["W"]


def test_the_authors_vectors(reference):
    cases = json.loads(reference("vectors/clipo.json").read_text())
    targets = [case for case in cases if case["params"]["eps"] == 1e-30]
    assert {case["params"]["level"] for case in targets} >= {"cross_level", "batch_level"}
    for case in targets:
        check_vector(case)


def test_the_worked_example():
    hidden = torch.tensor([[[1, 0], [0.96, 0.28], [0.8, 0.6], [0.6, 0.8]]])
    passed = torch.tensor([[True, True, False, False]])
    rewards, losses, _ = head_with(torch.eye(2)).step(hidden, passed, ~passed)
    assert losses[0].tolist() == pytest.approx([0.0407, 0.5065, 0, 0], abs=1e-4)
    assert (passed + rewards)[0].tolist() == pytest.approx([0.9919, 0.8987, 0, 0], abs=1e-4)


def test_orthogonal_embeddings_give_log_two():
    passed = torch.tensor([[True, True, False]])
    _, losses, _ = head_with(torch.eye(3)).step(torch.eye(3)[None], passed, ~passed)
    assert losses[0].tolist() == pytest.approx([math.log(2), math.log(2), 0])


def batch(seed):
    generator = torch.Generator().manual_seed(seed)
    passed = (torch.arange(6) < 3).expand(4, 6)
    hidden = torch.randn(4, 6, 8, generator=generator)
    return hidden, passed, ~passed, torch.rand(4, 6, generator=generator)


def test_the_default_loss_averages_to_supcon():
    hidden, passed, failed, _ = batch(0)
    each = [CLIPO().losses(hidden, passed, failed, passed * u)[0] for u in (0.0, 0.999)]
    mean, _ = CLIPO(loss="supcon_out").losses(hidden, passed, failed, passed * 0.0)
    assert not torch.allclose(*each)
    torch.testing.assert_close(sum(each) / 2, mean)


def test_the_state_holds_the_optimiser():
    settings = CLIPO(width=4, layers=2)
    head, resumed = ContrastiveHead(8, settings), ContrastiveHead(8, settings, seed=1)
    head.step(*batch(0))
    resumed.load_state_dict(copy.deepcopy(head.state_dict()))
    for each in (head, resumed):
        each.step(*batch(1))
    assert all(map(torch.equal, head.weights, resumed.weights))


@pytest.mark.parametrize(("rate", "training"), [(0, True), (1e-3, False), (1e-3, True)])
def test_only_a_head_in_training_learns_and_the_policy_never_does(rate, training):
    head = ContrastiveHead(8, CLIPO(learning_rate=rate)).train(training)
    before, (hidden, *rest) = head.weights[0].clone(), batch(0)
    head.step(hidden.requires_grad_(), *rest)
    assert torch.equal(before, head.weights[0]) != bool(rate and training)
    assert hidden.grad is None


def test_bfloat16_states_are_compared_in_float32():
    hidden, *rest = batch(0)
    head, hidden = ContrastiveHead(8).eval(), hidden.bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        found = head.step(hidden, *rest).losses
    assert torch.equal(found, head.step(hidden.float(), *rest).losses)


@pytest.mark.parametrize("scope", ["group", "cross"])
def test_tensors_stay_on_their_device(scope):
    losses, _ = CLIPO(scope=scope).losses(*(each.to("meta") for each in batch(0)))
    assert losses.device.type == "meta"


@pytest.mark.parametrize("bad", [{"loss": "InfoNCE"}, {"floor": 0.5}, {"temperature": 0}])
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        CLIPO(**bad)
