"""Real TRL on two CPU processes, with a group split between them."""

import json
from pathlib import Path

import pytest

pytest.importorskip("trl_support")  # First, as it turns off telemetry.

import trl_support as support
from two_processes import run_two_processes

from assay_rl import Assay


@pytest.fixture(scope="module")
def ranks(tmp_path_factory, binary):
    """What each rank saw in each scenario of trl_two_ranks.py."""
    folder = tmp_path_factory.mktemp("ranks")
    run_two_processes(Path(__file__).with_name("trl_two_ranks.py"), folder)
    seen = [json.loads((folder / f"rank{rank}.json").read_text()) for rank in "01"]
    return {scenario: (seen[0][scenario], seen[1][scenario]) for scenario in seen[0]}


def groups_from(rows, size):
    """Rebuilds a request from the trainer's tensors, without the adapter."""
    responses = [
        {"text": " ".join(word for word in words if word != "<eos>"), "tokens": len(words)}
        for words, _ in rows
    ]
    return [{"responses": responses[i : i + size]} for i in range(0, len(responses), size)]


def test_the_loss_receives_the_services_advantages(ranks):
    expected = [[], []]
    masked = 0
    with Assay(support.RECIPE, store="none") as assay:
        for step in range(2):
            rows = [row for rank in ranks["subclass"] for row in rank["generated"][step]]
            results = assay.score(groups_from(rows, 4))
            masked += sum(not rollout["kept"] for r in results for rollout in r["rollouts"])
            for i, advantage in enumerate(support.advantages(results)):
                expected[i // 6].append((rows[i][0], advantage))

    zeros = 0
    for rank, wanted in zip(ranks["subclass"], expected, strict=True):
        received, wanted = sorted(rank["trained_on"]), sorted(wanted)
        assert [words for words, _ in received] == [words for words, _ in wanted]
        assert [a for _, a in received] == pytest.approx([a for _, a in wanted], rel=1e-6, abs=0)
        zeros += sum(advantage == 0 for _, advantage in received)
    assert 0 < masked <= zeros < 24


def test_a_step_is_one_request_of_whole_groups(ranks):
    *training, _ = ranks["subclass"][0]["requests"]
    assert [(request["step"], request["run"]) for request in training] == [(0, None), (1, None)]
    groups = training[0]["groups"]
    assert [(g["prompt"], g["reference"], len(g["responses"])) for g in groups] == [
        ("A", "1", 4),
        ("A", "2", 4),
        ("B", "3", 4),
    ]


def test_evaluation_has_its_own_group_size_run_and_metrics(ranks):
    first, _ = ranks["subclass"]
    request = first["requests"][-1]
    assert (request["step"], request["run"]) == (2, "test-eval")
    assert [len(group["responses"]) for group in request["groups"]] == [2, 2, 2]
    assert "eval_assay/says/mean" in first["history"][-1]


def test_every_rank_logs_the_whole_batch(ranks):
    results = ranks["subclass"][0]["requests"][0]["results"]
    rollouts = [rollout for result in results for rollout in result["rollouts"]]
    for rank in ranks["subclass"]:
        logged = rank["history"][0]
        assert logged["reward"] == pytest.approx(sum(r["reward"] for r in rollouts) / 12)
        assert logged["assay/conflict"] == pytest.approx(sum("snr" in r for r in rollouts) / 12)
        assert logged["assay/says/missing"] == 0


@pytest.mark.parametrize("scenario", ["subclass", "functions"])
def test_only_rank_0_uses_the_server(ranks, scenario):
    assert [rank["started_server"] for rank in ranks[scenario]] == [True, False]


def test_the_functions_share_one_request_and_see_the_split_group_whole(ranks):
    [request] = ranks["functions"][0]["requests"]
    assert [len(group["responses"]) for group in request["groups"]] == [4, 4, 4]
    rollouts = [rollout for result in request["results"] for rollout in result["rollouts"]]
    for rank in ranks["functions"]:
        assert list(rank["table"]) == ["says", "relative"]
        for name, values in rank["table"].items():
            assert values == pytest.approx([r["scores"][name]["value"] for r in rollouts])


@pytest.mark.parametrize(
    ("scenario", "said", "status"),
    [
        ("bad recipe", "no_such_type", None),
        ("refused request", "413", 413),
        ("refused request of the functions", "413", 413),
        ("rejected group", "rejected 3 of 3 groups", None),
        ("bad row", "rank 1 cannot send a row to assay: TypeError: blob", None),
    ],
)
def test_a_failure_reaches_every_rank(ranks, scenario, said, status):
    first, second = ranks[scenario]
    assert first == second
    assert said in first["message"]
    assert first["status"] == status


def test_each_trajectory_is_trained_on_one_rank(ranks):
    first, second = (
        [[words, round(advantage, 3)] for words, advantage in rank["generated"][0][6:]]
        for rank in ranks["roles"]
    )
    assert first == support.CHECKED[::2]
    assert second == [support.CHECKED[1], [[], 0]]
    assert [len(rank["trained_on"]) for rank in ranks["roles"]] == [8, 8]
