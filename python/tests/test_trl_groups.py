"""What is sent for TRL's rows."""

import base64
import datetime

import pytest

from assay_rl import Assay
from assay_rl.trainers._trl_groups import Encoder, Sample, groups_of


def group(*columns, prompt="p", completion="c", reference=None, named=None):
    encoder = Encoder(reference, named, ids=False)
    rows = [
        encoder.row(Sample(each, prompt, completion, [5], 1, False, {}), leads_group=i == 0)
        for i, each in enumerate(columns)
    ]
    [only] = groups_of(rows, len(rows))
    return only


@pytest.mark.parametrize(
    ("columns", "name", "reference"),
    [
        ({"answer": 1}, None, 1),
        ({"reference": 1, "answer": 2, "solution": 3}, None, 1),
        ({"reward_model": {"ground_truth": "x"}}, None, "x"),
        ({"answer": 1, "solution": 2}, "solution", 2),
        ({"reference": 1, "meta": {"gold": [2]}}, "meta.gold", [2]),
        ({"topic": "none needed"}, None, None),
    ],
)
def test_the_reference(columns, name, reference):
    assert group(columns, reference=name)["reference"] == reference


@pytest.mark.parametrize(
    ("columns", "options", "said"),
    [
        ([{"answer": 1, "solution": 2}], {}, "answer or solution could be the reference"),
        ([{"answer": 1}], {"reference": "gold"}, "no column 'gold': the rows have answer"),
        ([{"answer": 1}], {"named": ["level"]}, "no column 'level'"),
        ([{"step": 1}], {"named": ["step"]}, "rename it"),
        ([{"answer": 1}, {"answer": 2}], {}, "different references"),
    ],
)
def test_refusals(columns, options, said):
    with pytest.raises(ValueError, match=said):
        group(*columns, **options)


def test_a_batch_must_be_whole_groups():
    row = Encoder(None, None, ids=False).row(Sample({}, "p", "c", [5], 1, False, {}), True)
    with pytest.raises(ValueError, match="3 completions is not whole groups of 2"):
        groups_of([row] * 3, 2)


def test_columns_that_cannot_be_sent_are_left_out_with_one_warning(caplog):
    columns = {"topic": "sums", "day": datetime.date.min, "step": 3, "id": {"a": 1}}
    assert group(columns, columns).keys() == {"topic", "prompt", "reference", "responses"}
    assert [record.args[0] for record in caplog.records] == ["day", "step"]


def test_only_named_columns_are_sent():
    sent = group({"answer": 1, "level": 2, "secret": 3}, named=["level"])
    assert sent.keys() == {"level", "prompt", "reference", "responses"}


def test_a_field_of_each_rollout_is_read_even_where_its_group_agrees():
    groups = [group({"rm": 1.0}, {"rm": 0.0}), group({"rm": 0.5}, {"rm": 0.5})]
    with Assay({"rewards": {"rm": {"type": "given"}}}, store="none") as assay:
        results = assay.score(groups)
    assert [[r["reward"] for r in result["rollouts"]] for result in results] == [[1, 0], [0.5, 0.5]]


def test_a_column_does_not_replace_a_completion():
    sent = group({"messages": [1], "tokens": 7}, {"messages": [2], "tokens": 8})
    assert sent["responses"][0] == {
        "text": "c",
        "tokens": 1,
        "finish_reason": "stop",
        "rewards": {},
    }


def test_reasoning_and_tool_calls_reach_the_rewards():
    call = {"type": "function", "function": {"name": "add", "arguments": {"a": 2, "b": 2}}}
    completion = [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "name": "add", "content": "4"},
        {"role": "assistant", "reasoning_content": "Not \\boxed{5}.", "content": "It is 4."},
    ]
    rewards = {
        "correct": {"type": "math"},
        "thinks": {"type": "format", "free_text": True},
        "calls": {"type": "tool_call", "part": "correctness", "reference_field": "calls"},
    }
    with Assay({"rewards": rewards}, store="none") as assay:
        [result] = assay.score([group({"answer": 4, "calls": [call]}, completion=completion)])
    scores = result["rollouts"][0]["scores"]
    assert {name: s["value"] for name, s in scores.items()} == {
        "correct": 1,
        "thinks": 1,
        "calls": 3,
    }


def test_a_prompts_image_is_sent_unless_the_named_columns_leave_it_out():
    image = pytest.importorskip("PIL.Image").new("CMYK", (2, 2))
    prompt = [{"role": "user", "content": [{"type": "image", "image": image}]}]
    sent = group({"image": image}, prompt=prompt)
    kind, data = sent["prompt"][0]["content"][0]["image_url"]["url"].split(",")
    assert (kind, base64.b64decode(data)[:4]) == ("data:image/png;base64", b"\x89PNG")
    assert "image" not in sent

    without = group({"image": image}, prompt=prompt, named=[])
    assert without["prompt"][0]["content"] == [{"type": "image"}]
