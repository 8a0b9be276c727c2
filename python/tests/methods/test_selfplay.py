"""Real TRL trains one tiny model in both roles, with a scripted reader: the mechanism only."""

import os
import runpy
from pathlib import Path

import pytest

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
pytest.importorskip("trl")

EXAMPLE = Path(__file__).parents[3] / "examples" / "selfplay"


def test_both_roles_move_the_same_weights(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    example = runpy.run_path(str(EXAMPLE / "train_roles.py"))
    towns = example["towns"]
    model = towns.model()
    with towns.reader() as url, example["Pool"](example["recipe"](url)) as pool:
        history = example["train"](model, pool, rounds=3)

    assert pool.questions
    assert pool.questions.items() <= towns.QUESTIONS.items(), "a wrong question was accepted"
    for role in ("proposer", "solver"):
        updates = [entry for entry in history if f"assay/{role}/mean" in entry]
        assert len(updates) == 3
        assert all(entry[f"assay/{role}/missing"] == 0 for entry in updates)
        assert all(entry["grad_norm"] > 0 for entry in updates)
    assert not model.lm_head.weight.equal(towns.model().lm_head.weight)
