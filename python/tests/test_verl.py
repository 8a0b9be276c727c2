"""Both verl adapters, driven by the installed verl's own classes.

Real: the configuration, the reward worker, the agent loop's post-processing, TransferQueue, the
replay buffer, and the trainer's constructor, step and validation. They run in this process, with
no Ray cluster. Generation, log-probabilities and the optimiser need GPUs, and are stood in for.
"""

import asyncio
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

pytest.importorskip("verl_support")  # First, as it turns off telemetry.

import numpy as np
import tokenizers
import transfer_queue as tq
import transformers
from verl.trainer.ppo.v1 import get_trainer_cls
from verl.trainer.ppo.v1.replay_buffer import ReplayBuffer
from verl_support import compose, empty_queue, generate, queue  # noqa: F401

from assay_rl import Assay, AssayError

RECIPE = """
rewards:
  correct: {type: math}
  concise: {type: length, max: 8, weight: 0.5}
  polite: {type: regex, pattern: please, when: 'data_source == "chat"'}
advantage: {estimator: gd2po_snr}
truncated: wrong
"""
WORDS = ["<eos>", "<unk>", "so", "it", "is", "4", "5", "sum", "please"]


@pytest.fixture
def tokenizer(tmp_path):
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: i for i, word in enumerate(WORDS)}, "<unk>")
    )
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<eos>", pad_token="<eos>", unk_token="<unk>"
    )
    tokenizer.save_pretrained(tmp_path / "model")
    return tokenizer


@pytest.fixture
def configure(tmp_path, tokenizer):
    (tmp_path / "recipe.yaml").write_text(RECIPE)

    sizes = [
        "actor_rollout_ref.actor.ppo_mini_batch_size=3",
        "data.max_response_length=6",
        "data.train_batch_size=2",
    ]
    return lambda *overrides: compose(tmp_path, *sizes, *overrides)


def reward_info(key):
    data = tq.kv_batch_get(keys=[key], partition_id="train")
    info = data["extra_fields"][0]["reward_extra_info"]
    assert data["rm_scores"][0].sum().item() == pytest.approx(info["score"])
    return info


def test_function_gives_every_rollout_the_same_keys(configure, tokenizer):
    config = configure("+reward.custom_reward_function.reward_kwargs.prompt_field=question")
    asyncio.run(generate(config, tokenizer, "a", ["it is 4 <eos>"]))
    asyncio.run(generate(config, tokenizer, "b", ["5 please <eos>"], data_source="chat"))

    sums, chat = reward_info("a_0_0"), reward_info("b_0_0")
    assert list(sums) == list(chat)
    assert (sums["assay/correct"], sums["assay/polite"], sums["assay/missing"]) == (1, None, 0)
    assert (chat["assay/correct"], chat["assay/polite"]) == (0, 1)
    assert sums["score"] == pytest.approx(1 + 0.5 * sums["assay/concise"])


def test_function_raises_on_a_missing_score_unless_told_a_number(configure, tokenizer):
    unanswerable = {"reward_model": {"ground_truth": None}}
    with pytest.raises(AssayError, match="correct"):
        asyncio.run(generate(configure(), tokenizer, "a", ["4 <eos>"], **unanswerable))

    config = configure("+reward.custom_reward_function.reward_kwargs.on_missing=-1")
    asyncio.run(generate(config, tokenizer, "a", ["4 <eos>"], **unanswerable))
    info = reward_info("a_0_0")
    assert (info["score"], info["assay/missing"], info["assay/correct"]) == (-1, 1, None)


def test_function_refuses_a_misspelt_option(configure, tokenizer):
    config = configure("+reward.custom_reward_function.reward_kwargs.on_mising=0")
    with pytest.raises(TypeError, match="on_mising"):
        asyncio.run(generate(config, tokenizer, "a", ["4 <eos>"]))


def build_trainer(config, tokenizer):
    trainer = get_trainer_cls(config.trainer.v1.trainer_mode)(config=config)
    trainer.tokenizer, trainer.global_steps, trainer.curr_step_profile = tokenizer, 1, False
    trainer.reward_loop_manager = SimpleNamespace(reward_loop_worker_handles=[])
    trainer.checkpoint_manager = SimpleNamespace(sleep_replicas=lambda: None)
    trainer.actor_rollout_wg = SimpleNamespace(_dispatch_info={"actor": [0, 1]})
    trainer._compute_old_log_prob = trainer._update_actor = lambda batch, metrics: batch
    return trainer


def step(trainer, groups):
    """Gives the batch, what the actor would read for each row, and the metrics."""
    metrics = {}
    batch = trainer._step_once(metrics, {}, groups)
    data = tq.kv_batch_get(keys=batch.keys, partition_id="train")
    return batch, {key: data[row] for row, key in enumerate(batch.keys)}, metrics


def response(text, tokens, finish_reason="stop"):
    return {"text": text, "tokens": tokens, "finish_reason": finish_reason}


def test_actor_gets_assays_advantages_unchanged(configure, tokenizer):
    config = configure("trainer.v1.trainer_mode=assay")
    trainer = build_trainer(config, tokenizer)
    assert type(trainer.replay_buffer) is ReplayBuffer
    sessions = {
        "a": ["4 <eos>", "so so it is 4 <eos>", "5 <eos>", "so it is 5 <eos>"],
        # A rollout in two rows, a cut-off one, and a session that failed.
        "b": [["so 5", "4 <eos>"], "so so so it is 4", "5 <eos>"],
    }
    for uid, texts in sessions.items():
        asyncio.run(generate(config, tokenizer, uid, texts))
    with Assay("recipe.yaml", store="none") as assay:
        first = [response(text.removesuffix(" <eos>"), len(text.split())) for text in sessions["a"]]
        second = [response("4", 4), response("so so so it is 4", 6, "length"), response("5", 2)]
        results = assay.score([{"reference": "4", "responses": each} for each in (first, second)])
    expected = {
        f"{uid}_{session}": rollout
        for uid, result in zip(sessions, results, strict=True)
        for session, rollout in enumerate(result["rollouts"])
    }
    assert not all(rollout["kept"] for rollout in expected.values())

    batch, rows, metrics = step(trainer, 2)

    assert batch.keys != sorted(batch.keys)
    assert sum(key.startswith("pad") for key in rows) == 4
    for key, row in rows.items():
        want = {"advantage": 0, "reward": 0} if key.startswith("pad") else expected[key[:-2]]
        tokens = len(row["responses"])
        assert row["advantages"].tolist() == pytest.approx([want["advantage"]] * tokens), key
        assert row["returns"].tolist() == row["advantages"].tolist()
        assert row["rm_scores"].sum().item() == pytest.approx(want["reward"])
    assert metrics["assay/correct/mean"] == pytest.approx(3 / 7)
    assert metrics["assay/kept"] < 1
    assert metrics["assay/conflict"] > 0


def test_rewards_may_compare_rollouts(configure, tokenizer, tmp_path):
    (tmp_path / "recipe.yaml").write_text(
        "rewards:\n"
        "  correct: {type: math}\n"
        "  short: {type: length, shape: relative, needs: [correct]}\n"
    )
    config = configure("trainer.v1.trainer_mode=assay")
    trainer = build_trainer(config, tokenizer)
    asyncio.run(generate(config, tokenizer, "a", ["4 <eos>", "it is 4 <eos>"]))
    step(trainer, 1)
    assert [reward_info(f"a_{i}_0")["assay/short"] for i in range(2)] == [0.5, -0.5]


def test_missing_scores_do_not_stop_a_step(configure, tokenizer):
    config = configure("trainer.v1.trainer_mode=assay")
    trainer = build_trainer(config, tokenizer)
    no_reference = {"reward_model": {"ground_truth": None}}
    asyncio.run(generate(config, tokenizer, "a", ["4 <eos>", "5 <eos>"], **no_reference))
    _, rows, metrics = step(trainer, 1)
    assert metrics["assay/correct/missing"] == 1
    assert all(not row["advantages"].any() for row in rows.values())


def test_rejected_group_stops_the_step(configure, tokenizer):
    config = configure(
        "trainer.v1.trainer_mode=assay",
        "+reward.custom_reward_function.reward_kwargs.serve_flags=['--max-responses=1']",
    )
    trainer = build_trainer(config, tokenizer)
    asyncio.run(generate(config, tokenizer, "a", ["4 <eos>", "5 <eos>"]))
    with pytest.raises(AssayError, match="rejected 1 of 1 groups"):
        step(trainer, 1)


def test_validation_reports_rewards(configure, tokenizer):
    config = configure("trainer.v1.trainer_mode=assay")
    trainer = build_trainer(config, tokenizer)
    prompts = np.empty(2, dtype=object)
    prompts[:] = [[{"role": "user", "content": "sum"}], [{"role": "user", "content": "sum"}]]
    trainer.val_dataloader = [{"raw_prompt": prompts}]

    def generate_sequences(batch):
        for uid, text in zip(list(batch["uid"]), ["4 <eos>", "5 <eos>"], strict=True):
            asyncio.run(generate(config, tokenizer, uid, [text], validate=True))

    trainer.agent_loop_manager = SimpleNamespace(generate_sequences=generate_sequences)
    metrics = trainer._validate()
    assert metrics["val-aux/sums/assay/correct/mean@1"] == 0.5
    assert metrics["val-core/sums/reward/mean@1"] == pytest.approx(0.5 + 0.5 * 0.75)


@pytest.mark.parametrize(
    "setting",
    [
        "algorithm.use_kl_in_reward=True",
        "algorithm.adv_estimator=gae",
        "++algorithm.filter_groups.enable=True",
        "reward.reward_model.enable=True",
        "reward.custom_reward_function.path=mine.py",
    ],
)
def test_settings_that_would_be_ignored_are_refused(configure, tokenizer, setting):
    config = configure("trainer.v1.trainer_mode=assay", setting)
    with pytest.raises(ValueError, match=setting.lstrip("+").split("=")[0]):
        build_trainer(config, tokenizer)


def test_a_fresh_process_registers_the_trainer_and_notices_a_moved_hook():
    program = """
import importlib, sys
from verl.trainer.ppo.v1 import PPOTrainerSync, get_trainer_cls
print(get_trainer_cls("assay").__module__)
PPOTrainerSync._compute_advantage = lambda self, batch: batch
importlib.reload(sys.modules["assay_rl.trainers.verl_trainer"])
"""
    env = {**os.environ, "VERL_USE_EXTERNAL_MODULES": "assay_rl.trainers.verl_trainer"}
    done = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
    assert done.stdout.endswith("assay_rl.trainers.verl_trainer\n")
    assert "_compute_advantage(batch, metrics), which now takes (batch)" in done.stderr
