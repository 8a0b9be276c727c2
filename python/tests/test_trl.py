"""Real TRL in one process."""

import math
import sys

import pytest

pytest.importorskip("trl_support")  # First, as it turns off telemetry.

import trl_support as support
from datasets import Dataset
from trl import GRPOTrainer, RLOOConfig, RLOOTrainer

from assay_rl import Assay
from assay_rl.trainers.trl import AssayGRPOTrainer, reward_functions


def train(recipe, **keywords):
    with support.Watched(recipe) as assay:
        trainer = support.build(AssayGRPOTrainer, assay, **keywords)
        trainer.train()
    return trainer, assay.requests[-1]


def ones(completions, **_):
    return [completion.count("1") / 3 for completion in completions]


def patchy(completions, **_):
    return [None if i % 5 == 0 else len(c) / 7 for i, c in enumerate(completions)]


@pytest.mark.parametrize(
    ("advantage", "settings"),
    [
        ({"estimator": "grpo"}, {}),
        ({"estimator": "grpo", "scale": "batch"}, {"scale_rewards": "batch"}),
        ({"estimator": "dr_grpo"}, {"scale_rewards": "none"}),
        ({"estimator": "gdpo"}, {"multi_objective_aggregation": "normalize_then_sum"}),
    ],
)
def test_the_trl_convention_equals_the_installed_trl(advantage, settings):
    args = support.config(reward_weights=[1, 0.5], **settings)
    theirs = support.build(GRPOTrainer, [ones, patchy], args=args)
    theirs.train()
    rewards = {"ones": {"type": "given"}, "patchy": {"type": "given", "weight": 0.5}}
    recipe = {"rewards": rewards, "advantage": advantage | {"convention": "trl"}}
    ours, _ = train(recipe, reward_funcs=[ones, patchy])

    completions, expected = zip(*theirs.generated[0], strict=True)
    assert [words for words, _ in ours.generated[0]] == list(completions)
    assert [a for _, a in ours.generated[0]] == pytest.approx(expected, abs=1e-5)
    assert any(expected)
    assert ours.state.log_history[0]["assay/patchy/missing"] == 3 / 12
    for key in ("reward", "reward_std", "grad_norm"):
        wanted = theirs.state.log_history[0][key]
        assert ours.state.log_history[0][key] == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("masked", [False, True])
def test_lengths_and_cut_offs(masked):
    _, request = train(support.RECIPE, args=support.config(mask_truncated_completions=masked))
    responses = support.responses(request)
    assert {response["finish_reason"] for response in responses} == {"stop", "length"}
    for response in responses:
        words = len(response["text"].split())
        ended = words < support.LIMIT
        assert response["tokens"] == words + ended
        assert response["finish_reason"] == ("stop" if ended else "length")


def test_an_environments_tokens_are_not_counted_and_its_fields_are_sent(monkeypatch):
    monkeypatch.setenv("TRL_EXPERIMENTAL_SILENCE", "1")

    def roll_out(prompts, trainer):
        return {
            "prompt_ids": [[5] for _ in prompts],
            "completion_ids": [[2, 3, 4, 1] for _ in prompts],
            "env_mask": [[1, 0, 0, 1] for _ in prompts],
            "logprobs": None,
            "won": [i % 2 for i in range(len(prompts))],
        }

    recipe = {"rewards": {"won": {"type": "given"}}, "advantage": {"estimator": "dr_grpo"}}
    trainer, request = train(recipe, rollout_func=roll_out)
    assert {response["tokens"] for response in support.responses(request)} == {2}
    assert [advantage for _, advantage in trainer.generated[0]] == [-0.5, 0.5] * 6


def test_a_chat_data_set():
    prompts = [[{"role": "user", "content": text}] for text in "AAB"]
    _, request = train(support.RECIPE, train_dataset=support.data(prompt=prompts))
    assert [group["prompt"] for group in request["groups"]] == prompts
    for group, result in zip(request["groups"], request["results"], strict=True):
        for response, rollout in zip(group["responses"], result["rollouts"], strict=True):
            [message] = response["messages"]
            assert rollout["scores"]["says"]["value"] == bool({"1", "2"} & set(message["content"]))


def test_a_python_reward_gets_the_token_ids(tmp_path):
    file = tmp_path / "rewards.py"
    file.write_text("def first(completion_ids, **_): return [ids[0] for ids in completion_ids]")
    reward = {"type": "python", "file": str(file), "function": "first", "python": sys.executable}
    trainer, request = train({"rewards": {"first": reward}})
    values = [r["reward"] for result in request["results"] for r in result["rollouts"]]
    assert [support.WORDS[int(v)] for v in values] == [w[0] for w, _ in trainer.generated[0]]


def test_the_table_and_the_metrics_show_what_was_trained_on():
    args = support.config(max_steps=2, log_completions=True, num_completions_to_print=1)
    trainer, request = train(support.RECIPE, args=args)
    table = Dataset.from_parquet("out/completions/completions_00002.parquet", cache_dir="cache")
    table = table.to_dict()
    assert list(table) == [
        "step",
        "prompt",
        "completion",
        "assay/says",
        "assay/concise",
        "advantage",
    ]
    assert table["advantage"] == support.advantages(request["results"])
    assert table["completion"] == [response["text"] for response in support.responses(request)]
    assert not [key for key in trainer.state.log_history[0] if key.startswith("rewards/")]


def test_a_step_with_every_score_missing_trains_on_zeros():
    trainer, _ = train({"rewards": {"absent": {"type": "given"}}})
    assert {advantage for _, advantage in trainer.trained_on} == {0}
    assert trainer.state.log_history[0]["assay/absent/missing"] == 1
    assert trainer.state.log_history[0]["assay/too_long"] == 0


@pytest.mark.parametrize(
    "setting",
    [
        {"scale_rewards": "none"},
        {"reward_weights": [2.0]},
        {"multi_objective_aggregation": "normalize_then_sum"},
        {"remove_unused_columns": True},
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        train(support.RECIPE, args=support.config(**setting))


def test_a_function_that_would_be_ignored_is_refused():
    with pytest.raises(ValueError, match=r"add `ones: \{type: given\}`"):
        train(support.RECIPE, reward_funcs=ones)
    with pytest.raises(ValueError, match="with no other `field`"):
        train({"rewards": {"ones": {"type": "given", "field": "level"}}}, reward_funcs=ones)
    _, request = train({"rewards": {"a": {"type": "given", "field": "ones"}}}, reward_funcs=ones)
    [rollout, *_] = request["results"][0]["rollouts"]
    assert rollout["scores"]["a"]["value"] == support.responses(request)[0]["rewards"]["ones"]
    with pytest.raises(ValueError, match="two reward functions are called 'ones'"):
        train({"rewards": {"ones": {"type": "given"}}}, reward_funcs=[ones, ones])


@pytest.mark.parametrize("hook", ["_calculate_rewards", "_generate_and_score_completions"])
def test_a_moved_hook_fails_clearly(monkeypatch, hook):
    monkeypatch.setattr(GRPOTrainer, hook, lambda self, batch: None)
    with pytest.raises(ImportError, match=rf"{hook}.*now takes \(batch\)"):
        train(support.RECIPE)
    monkeypatch.delattr(GRPOTrainer, hook)
    with pytest.raises(ImportError, match=f"{hook}.*is gone"):
        train(support.RECIPE)


def test_a_hook_that_is_no_longer_called_fails_clearly(monkeypatch):
    monkeypatch.setattr(GRPOTrainer, "_generate_and_score_completions", lambda self, inputs: {})
    with pytest.raises(ImportError, match="calling _calculate_rewards"):
        train(support.RECIPE)


def test_the_functions_give_values_weights_and_none():
    absent = {"type": "given"}
    some = {"type": "regex", "pattern": ".*", "when": 'answer == "3"'}
    with support.Watched({"rewards": support.REWARDS | {"absent": absent, "some": some}}) as assay:
        args = support.config(max_steps=2, num_generations_eval=2, per_device_eval_batch_size=6)
        functions = reward_functions(assay, args)
        trainer = support.build(GRPOTrainer, functions, args=args, eval_dataset=support.data())
        trainer.train()
        table = {name: list(values) for name, values in trainer._logs["rewards"].items()}
        trainer.evaluate()

    assert [(r["step"], r["run"], len(r["groups"][0]["responses"])) for r in assay.requests] == [
        (0, None, 4),
        (1, None, 4),
        (2, "test-eval", 2),
    ]
    assert trainer.reward_weights.tolist() == [1, 0.5, 1, 1]
    assert table["concise"] == [1 - r["tokens"] / 8 for r in support.responses(assay.requests[1])]
    assert all(map(math.isnan, table["absent"]))
    assert [math.isnan(value) for value in table["some"]] == [True] * 8 + [False] * 4
    assert trainer.state.log_history[0]["assay/absent/missing"] == 1
    assert trainer.state.log_history[0]["assay/too_long"] == 0


def test_the_functions_serve_rloo():
    args = RLOOConfig(**support.SETTINGS, beta=0)
    with support.Watched(support.RECIPE) as assay:
        RLOOTrainer(
            support.model(),
            reward_functions(assay, args),
            args=args,
            train_dataset=support.data(),
            processing_class=support.tokenizer(),
        ).train()
    assert len(assay.requests) == 1


def test_the_functions_refuse_a_gate():
    rewards = support.REWARDS | {"tagged": {"type": "format", "gate": True}}
    with (
        Assay({"rewards": rewards}, store="none") as assay,
        pytest.raises(ValueError, match="'tagged' is a gate"),
    ):
        reward_functions(assay, support.config())
