"""slime cannot be installed without GPUs, so its calls to the hooks are replayed."""

import asyncio
import copy
import enum
import math
from argparse import Namespace
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from assay_rl import Assay, AssayError
from assay_rl.trainers import slime

HOOK = "assay_rl.trainers.slime.advantages"
POINTWISE = """
rewards:
  honest: {type: regex, pattern: '^[^!]*$', gate: true}
  correct: {type: math}
  concise: {type: length, max: 10, weight: 0.5}
  polite: {type: regex, pattern: please, when: 'metadata.kind == "chat"'}
advantage: {estimator: gd2po_snr}
truncated: mask
"""
GROUPWISE = """
rewards:
  correct: {type: math}
  short: {type: length, shape: relative, needs: [correct]}
"""
Status = enum.Enum("Status", {"COMPLETED": "completed", "TRUNCATED": "truncated"})


@dataclass
class Sample:
    """The fields of slime's Sample that the hooks read."""

    response: str
    response_length: int = 2
    group_index: int | None = 0
    label: str | None = "4"
    status: Status = Status.COMPLETED
    prompt: str = "What is 2 + 2?"
    index: int | None = None
    rollout_id: int | None = None
    loss_mask: list[int] | None = None
    metadata: dict = field(default_factory=lambda: {"kind": "sum"})


def arguments(recipe=POINTWISE, **more):
    Path("recipe.yaml").write_text(recipe)
    defaults = {"group_rm": False, "advantage_estimator": "grpo", "normalize_advantages": False}
    return Namespace(**{**defaults, "assay_recipe": str(Path("recipe.yaml").absolute()), **more})


def reward(args, samples):
    return asyncio.run(slime.reward(args, samples))


def a_step():
    """Two groups of unequal size, which slime's own normaliser would take for one."""
    chat = {"kind": "chat"}
    return [
        [
            Sample("4<|im_end|>", 2),
            Sample("4<|im_end|>", 9),
            Sample("5<|im_end|>", 1),
            Sample("5<|im_end|>", 7),
            Sample("4!<|im_end|>", 3),
            Sample("so", 10, status=Status.TRUNCATED),
        ],
        [Sample("4 please", 3, 1, metadata=chat), Sample("5", 4, 1, metadata=chat)],
        [Sample("4", 3, 2, label=None), Sample("5", 4, 2, label=None)],
    ]


def scored_directly(groups):
    rows = [
        {
            "reference": group[0].label,
            "metadata": group[0].metadata,
            "responses": [
                {
                    "text": each.response.removesuffix("<|im_end|>"),
                    "tokens": each.response_length,
                    "finish_reason": each.status.value,
                }
                for each in group
            ],
        }
        for group in groups
    ]
    with Assay("recipe.yaml", store="none") as assay:
        return [rollout for result in assay.score(rows) for rollout in result["rollouts"]]


def test_reward_takes_a_sample_a_list_or_an_empty_list():
    args = arguments()
    assert reward(args, Sample("4<|im_end|>")) == pytest.approx(1.4)
    assert reward(args, [Sample("4"), Sample("5")]) == pytest.approx([1.4, 0.4])
    assert reward(args, []) == []
    assert reward(arguments(group_rm=True), []) == []
    assert reward(arguments(reward_key="r"), Sample("5")) == {"r": pytest.approx(0.4)}


def test_end_token_is_not_part_of_the_response():
    args = arguments("rewards: {tagged: {type: format, tags: [answer]}}")
    ends = ["", "<|im_end|>", "<|eot_id|>\n", "</s>", "<\uff5cend▁of▁sentence\uff5c>", "<b>"]
    assert reward(args, [Sample(f"<answer>4</answer>{end}") for end in ends]) == [1] * 5 + [0]


@pytest.mark.parametrize("group_rm", [False, True])
def test_missing_score_raises_unless_told_a_number(group_rm, monkeypatch):
    args, samples = arguments(group_rm=group_rm), [Sample("4", label=None), Sample("4!")]
    with pytest.raises(AssayError, match="correct"):
        reward(args, samples)
    monkeypatch.setenv("ASSAY_ON_MISSING", "0")
    monkeypatch.setenv("ASSAY_ON_FAILED_GATE", "-1")
    assert reward(args, samples) == [0, -1]


def test_comparing_rewards_need_the_group():
    samples = [Sample("4", 2), Sample("4", 6)]
    assert reward(arguments(GROUPWISE, group_rm=True), samples) == [1.5, 0.5]
    with pytest.raises(AssayError, match="short"):
        reward(arguments(GROUPWISE), samples[0])


@pytest.mark.parametrize("recipe", [POINTWISE, GROUPWISE], ids=["pointwise", "groupwise"])
@pytest.mark.parametrize("scoring", ["each", "group", "none"])
def test_advantages_are_assays(recipe, scoring):
    args = arguments(recipe, group_rm=scoring == "group", custom_reward_post_process_path=HOOK)
    groups = a_step()
    expected = scored_directly(groups)
    for group in groups:
        if scoring == "group":
            reward(args, group)
        elif scoring == "each":
            for sample in group:
                reward(args, sample)

    samples = [sample for group in groups for sample in group]
    order = sorted(range(len(samples)), key=lambda i: i % 3)
    rewards, advantages = slime.advantages(args, [samples[i] for i in order])

    assert advantages == pytest.approx([expected[i]["advantage"] for i in order])
    assert all(map(math.isfinite, rewards))
    for got, i in zip(rewards, order, strict=True):
        assert expected[i]["reward"] in (None, pytest.approx(got))


def test_a_reward_runs_once_for_both_hooks():
    Path("counted.py").write_text(
        "def compute_score(data_source, solution_str, ground_truth, extra_info=None):\n"
        f"    open({str(Path('calls').absolute())!r}, 'a').write('.')\n"
        "    return len(solution_str)\n"
    )
    recipe = "rewards: {counted: {type: python, file: counted.py, workers: 1}}"
    args = arguments(recipe, custom_reward_post_process_path=HOOK)
    samples = [Sample("a"), Sample("bb")]
    reward(args, samples)
    assert slime.advantages(args, samples)[0] == [1, 2]
    assert Path("calls").read_text() == ".."


def test_samples_of_one_rollout_count_once():
    args = arguments(custom_reward_post_process_path=HOOK)
    whole = [Sample("4", 3), Sample("5", 5)]
    split = [Sample("5", 4, rollout_id=0, loss_mask=[1, 0, 0, 0]), Sample("4", 2, rollout_id=0)]
    assert reward(args, split) == pytest.approx([1.35, 1.35])
    _, (first, second) = slime.advantages(args, whole)
    _, got = slime.advantages(args, [*split, copy.deepcopy(whole[1])])
    assert got == pytest.approx([first, first, second])


def test_rejected_group_stops_the_step():
    with pytest.raises(AssayError, match="rejected 1 of 1 groups"):
        slime.advantages(arguments(), [Sample("4") for _ in range(1025)])


def test_a_key_that_only_a_loss_reads_is_refused():
    recipe = "rewards: {correct: {type: math}}\nadvantage: {estimator: grpo, clip: signed}"
    for hook, group_rm in ((reward, False), (reward, True), (slime.advantages, False)):
        with pytest.raises(ValueError, match="`clip` would have no effect"):
            hook(arguments(recipe, group_rm=group_rm), [Sample("4")])


def test_settings(monkeypatch):
    assert slime.advantages(arguments(), []) == ([], [])
    with pytest.raises(ValueError, match="--normalize-advantages"):
        slime.advantages(arguments(normalize_advantages=True), [Sample("4")])
    with pytest.raises(ValueError, match="--advantage-estimator"):
        slime.advantages(arguments(advantage_estimator="ppo"), [Sample("4")])
    with pytest.raises(ValueError, match="group_index"):
        slime.advantages(arguments(), [Sample("4", group_index=None)])
    with pytest.raises(ValueError, match="ASSAY_URL or ASSAY_RECIPE"):
        reward(Namespace(), Sample("4"))
    with Assay("recipe.yaml", token="shared") as server:
        monkeypatch.setenv("ASSAY_URL", f"{server.url},{server.url}")
        monkeypatch.setenv("ASSAY_TOKEN", "shared")
        assert reward(Namespace(), Sample("4")) == pytest.approx(1.4)
