"""The solver and the checker in one batch. The checker is scripted: this is the mechanism only."""

import socket
import subprocess
import time

import pytest

pytest.importorskip("trl_support")  # First, as it turns off telemetry.

import torch
import trl_support as support

from assay_rl.trainers import _trl_roles
from assay_rl.trainers.trl import AssayGRPOTrainer


def test_a_roles_rewards_are_standardised():
    assert _trl_roles.advantages([0, -1, -2]) == pytest.approx([1, 0, -1], abs=1e-5)
    assert _trl_roles.advantages([-1, -1]) == [0, 0]


@pytest.mark.parametrize("role_reward", ["completion", "last_token"])
def test_the_loss_receives_both_roles(role_reward):
    args = support.config(
        per_device_train_batch_size=6,
        gradient_accumulation_steps=2,
        num_iterations=2,
    )
    with support.WithChecker(support.RECIPE) as assay:
        trainer = support.build(
            AssayGRPOTrainer, assay, args=args, roles=["checker"], role_reward=role_reward
        )
        trainer.train()
    [rows] = trainer.generated
    assert [a for _, a in rows[:12]] == pytest.approx(
        support.advantages(assay.requests[0]["results"])
    )
    assert [[words, round(a, 3)] for words, a in rows[12:]] == [*support.CHECKED, [[], 0]]
    assert sorted(trainer.trained_on) == sorted(trainer.generated[0])
    assert trainer.state.log_history[0]["assay/roles/checker/count"] == 3


def test_the_last_real_token_is_never_padding():
    rows = [_trl_roles.Row([5], [2, 1], 1.0), _trl_roles.Row([5, 6], [2, 3, 1], -1.0)]
    tensors = _trl_roles._tensors(rows, pad=0, last_token=True)
    assert tensors["tool_mask"].tolist() == [[0, 1, 0], [0, 0, 1]]
    assert tensors["prompt_ids"].tolist() == [[0, 5], [5, 6]]


def test_faithfulness_trains_the_checker(mock_url):
    """The mock finds every claim, so only the length reward tells the solver's rows apart."""
    recipe = {
        "models": {"policy": {"url": mock_url, "cache": "step"}},
        "rewards": {"faithful": {"type": "faithfulness"}, "concise": support.REWARDS["concise"]},
    }
    with support.Watched(recipe) as assay:
        trainer = support.build(
            AssayGRPOTrainer,
            assay,
            roles=["checker"],
            train_dataset=support.data(documents=["one", "two", "three"]),
        )
        before = trainer.model.lm_head.weight.clone()
        trainer.train()
    spoke = sum(bool(response["text"]) for response in support.responses(assay.requests[0]))
    assert spoke > 0
    assert len(trainer.trained_on) == 12 + spoke
    assert not torch.equal(before, trainer.model.lm_head.weight)


@pytest.fixture
def mock_url(binary):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([binary, "mock", f"--listen=127.0.0.1:{port}"]) as server:
        try:
            for _ in range(200):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_a_bad_switch_is_refused():
    with support.Watched(support.RECIPE) as assay, pytest.raises(ValueError, match="role_reward"):
        support.build(AssayGRPOTrainer, assay, roles=["checker"], role_reward="first")
