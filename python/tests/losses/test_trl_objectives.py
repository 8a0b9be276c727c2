"""ETR, ConSPO, CLIPO and Stepwise in real TRL, held to TRL's own loss and to their formulas."""

import functools
import json
import os
import subprocess
from pathlib import Path

import pytest

pytest.importorskip("trl_support")  # First, as it turns off telemetry.

import objectives_support as support
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from trl import GRPOTrainer
from two_processes import run_two_processes

from assay_rl import Assay
from assay_rl.losses import CLIPO, ETR, ConSPO, ContrastiveHead, Stepwise, clipped_loss
from assay_rl.trainers._spans import token_ranges
from assay_rl.trainers.trl import AssayGRPOTrainer, reward_functions

PROMPTS = "qqqqrrrrssss"
close = functools.partial(torch.testing.assert_close, atol=2e-6, rtol=0)


def forward(model, prompts=PROMPTS, texts=support.TEXTS):
    """Gives log-probabilities, mask and last states, one unpadded row at a time."""
    rows = []
    for prompt, text in zip(prompts, texts, strict=True):
        ids = torch.tensor([*support.tokenizer().encode(prompt + text), 1])
        output = model(ids[None], output_hidden_states=True)
        logps = output.logits[0, :-1].log_softmax(-1).gather(1, ids[1:, None])[:, 0]
        rows.append((logps, torch.ones_like(logps), output.hidden_states[-1][0, 1:]))
    return [torch.nn.utils.rnn.pad_sequence(each, True) for each in zip(*rows, strict=True)]


def score(name):
    groups = [
        {"reference": support.data()[0]["reference"], "responses": support.TEXTS[i : i + 4]}
        for i in (0, 4, 8)
    ]
    with Assay(support.recipe(**support.OBJECTIVES[name][1]), store="none") as assay:
        return [rollout for result in assay.score(groups) for rollout in result["rollouts"]]


def column(rollouts, name):
    return torch.tensor([each[name] for each in rollouts])


def etr(rollouts, model, logps, old, mask, **_):
    each = clipped_loss(logps - old, column(rollouts, "advantage"), column(rollouts, "clip"), mask)
    return each.sum() / mask.sum()


def conspo(rollouts, model, logps, mask, **_):
    objective, passed = support.OBJECTIVES["conspo"][0], column(rollouts, "passed").view(3, 4)
    return objective.loss(objective.scores(logps, mask).view(3, 4), passed, ~passed, 1)


def clipo(rollouts, model, logps, old, mask, states, step, memory):
    if step % 2 == 0:
        head = memory.setdefault("head", ContrastiveHead(16, support.OBJECTIVES["clipo"][0], 42))
        passed = column(rollouts, "passed").view(3, 4)
        hidden = (states.sum(1) / mask.sum(1, keepdim=True)).view(3, 4, -1)
        draws = torch.rand(3, 4, generator=torch.Generator().manual_seed(hash((42, step))))
        shaping = head.step(hidden, passed, ~passed, draws).rewards
        assert shaping.min() < -0.1
        total = column(rollouts, "reward").view(3, 4) + shaping
        memory["z"] = (total - total.mean(1, True)) / (total.std(1, keepdim=True) + 1e-6)
    return clipped_loss(logps - old, memory["z"].flatten(), 0.2, mask).sum() / mask.sum()


def stepwise(rollouts, model, logps, old, mask, **_):
    objective, advantages = support.OBJECTIVES["stepwise"][0], torch.zeros_like(mask)
    for row, rollout in enumerate(rollouts):
        label, rest = (span["value"] for span in rollout["span_advantages"])
        advantages[row, 0], advantages[row, 1:] = label, rest
    weights = objective.weights(torch.arange(mask.size(1)).expand_as(mask) == 0, mask)
    experts = forward(model, *zip(*(row.values() for row in support.EXPERTS), strict=True))
    return objective.loss(logps - old, advantages, weights, *experts[:2])


@functools.cache
def by_formula(name):
    """Takes support.train's four steps with no trainer, and gives the weights and the losses."""
    model, rollouts, memory, losses = support.model(), score(name), {}, []
    optimiser = torch.optim.SGD(model.parameters(), lr=0.2)
    for step in range(4):
        logps, mask, states = forward(model)
        if step % 2 == 0:
            old = logps.detach()
        tensors = {"logps": logps, "old": old, "mask": mask, "states": states}
        loss = globals()[name](rollouts, model, **tensors, step=step, memory=memory)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert (support.weights(model) - support.weights(support.model())).abs().max() > 0.01
    return support.weights(model), losses


def logged(trainer, key="loss"):
    return [entry[key] for entry in trainer.state.log_history if key in entry]


@pytest.mark.parametrize("name", support.OBJECTIVES)
def test_shuffled_micro_batches_follow_the_formula(name):
    trainer = support.train(name, per_device_train_batch_size=3, gradient_accumulation_steps=4)
    weights, losses = by_formula(name)
    close(support.weights(trainer.model), weights)
    assert logged(trainer) == pytest.approx(losses, abs=1e-4)
    assert any(key.startswith(f"assay/{name}/") for key in trainer.state.log_history[0])


def test_conspo_logs_its_loss_when_a_step_has_part_of_the_batch():
    layout = {"per_device_train_batch_size": 1, "steps_per_generation": 12}
    trainer = support.train("conspo", max_steps=1, eval_strategy="no", **layout)
    assert logged(trainer) == pytest.approx(by_formula("conspo")[1][:1], abs=1e-4)


def test_stepwise_can_take_its_first_step_again():
    objective, keys = support.OBJECTIVES["stepwise"]
    with Assay(support.recipe(**keys), store="none") as assay:
        trainer = support.build(assay, objective=objective)
        first, second = (trainer.train().training_loss for _ in range(2))
    assert second < first


def test_a_reply_that_is_not_in_its_tokens_keeps_the_rollouts_advantage(caplog):
    class Parsing(AssayGRPOTrainer):
        def _calculate_rewards(self, inputs, prompts, completions, ids):
            return super()._calculate_rewards(inputs, prompts, ["1s", *completions[1:]], ids)

        def _generate_and_score_completions(self, inputs):
            self.batch = super()._generate_and_score_completions(inputs)
            return self.batch

    with Assay(support.recipe(span_reward="trace"), store="none") as assay:
        objective = Stepwise(sft_weight=0, label_weight=1)
        trainer = support.build(assay, trainer_class=Parsing, objective=objective)
        trainer.train()
    whole, mask = trainer.batch["advantages"][0], trainer.batch["completion_mask"][0]
    assert whole != 0
    close(trainer.batch["token_advantages"][0], whole * mask)
    assert logged(trainer, "assay/stepwise/unplaced") == pytest.approx([1 / 12])
    assert "'1s', is not in what its tokens spell" in caplog.text


@pytest.mark.slow
def test_two_processes_match_one(tmp_path):
    run_two_processes(Path(support.__file__), tmp_path)
    for rank in "01":
        for name, weights in torch.load(f"rank{rank}.pt").items():
            close(weights, by_formula(name)[0], msg=name)


@pytest.mark.slow
@pytest.mark.parametrize("name", support.OBJECTIVES)
def test_a_resumed_run_ends_where_an_unbroken_one_does(name):
    support.train(name, max_steps=2, save_strategy="steps", save_steps=2)
    close(support.weights(support.train(name, "out/checkpoint-2").model), by_formula(name)[0])


@pytest.mark.slow
@pytest.mark.parametrize("name", support.OBJECTIVES)
def test_bfloat16_stays_near_float32(name):
    start = support.weights(support.model())
    found = support.weights(support.train(name, bf16=True).model) - start
    assert torch.cosine_similarity(found, by_formula(name)[0] - start, 0) > 0.95


PLAIN = {"max_steps": 3, "num_iterations": 3, "learning_rate": 1}


@functools.cache
def trls_own():
    args = support.config(**PLAIN)
    with Assay(support.recipe(), store="none") as assay:
        functions = reward_functions(assay, args)
        trainer = support.build(functions, args, GRPOTrainer, train_dataset=support.data(False))
        trainer.train()
    assert max(logged(trainer, "clip_ratio/region_mean")) > 0
    return trainer


@pytest.mark.parametrize(
    ("objective", "keys"),
    [
        (ETR(), {"clip": "signed", "clip_signal": 0, "clip_difficulty": 0}),
        (CLIPO(weight=0), {"pass_reward": "trace"}),
        (Stepwise(sft_weight=0, label_weight=1), {"span_reward": "trace"}),
        (
            [CLIPO(weight=0), ETR()],
            {"pass_reward": "trace", "clip": "signed", "clip_signal": 0, "clip_difficulty": 0},
        ),
    ],
    ids=["etr", "clipo", "stepwise", "clipo and etr"],
)
def test_with_its_terms_at_zero_an_objective_is_trls_own(objective, keys):
    with Assay(support.recipe(convention="trl", **keys), store="none") as assay:
        args, data = support.config(**PLAIN), support.data(False)
        trainer = support.build(assay, args, objective=objective, train_dataset=data)
        trainer.train()
    close(support.weights(trainer.model), support.weights(trls_own().model))
    assert logged(trainer) == pytest.approx(logged(trls_own()), abs=1e-6)


def test_reward_functions_refuse_a_key_that_only_an_objective_reads():
    with (
        Assay(support.recipe(clip="signed"), store="none") as assay,
        pytest.raises(ValueError, match="`clip` would have no effect: use AssayGRPOTrainer"),
    ):
        reward_functions(assay, support.config())


SPANS, PASS = {"span_reward": "trace"}, {"pass_reward": "trace"}


@pytest.mark.parametrize(
    ("keywords", "keys", "settings", "complaint"),
    [
        ({"objective": ETR()}, {}, {}, "needs `clip: signed`"),
        ({"objective": ConSPO()}, {}, {}, "needs `pass_reward"),
        ({}, {"clip": "signed"}, {}, r"no effect: pass objective=ETR\(\)"),
        ({}, SPANS, {}, r"no effect: pass objective=Stepwise\(\)"),
        ({}, PASS, {}, r"`pass_reward` would have no effect: pass objective=ConSPO\(\)"),
        ({"objective": "etr"}, {}, {}, "from assay_rl.losses, not 'etr'"),
        ({"objective": [ETR(), ConSPO()]}, {}, {}, "ConSPO and ETR do not combine"),
        ({"objective": ConSPO(), "roles": ["checker"]}, PASS, {}, "leave out roles"),
        ({"objective": ETR()}, {"clip": "signed"}, {"epsilon_high": 0.28}, "epsilon_high=0.28"),
        ({"objective": ETR()}, {"clip": "signed"}, {"loss_type": "sapo"}, "no clip range"),
        ({"objective": ConSPO()}, PASS, {"loss_type": "dr_grpo"}, "a loss of its own"),
        ({"objective": Stepwise()}, SPANS, {}, "no experts"),
        ({"objective": Stepwise(experts=[{"text": "1"}])}, SPANS, {}, r"experts\[0\] needs"),
        (
            {"objective": Stepwise(experts=[{"prompt": "q", "completion": "\n1"}])},
            SPANS,
            {},
            r"experts\[0\] starts with '\\n', which is no label",
        ),
    ],
)
def test_what_would_be_silently_wrong_is_refused(keywords, keys, settings, complaint):
    with (
        Assay(support.recipe(**keys), store="none") as assay,
        pytest.raises((TypeError, ValueError), match=complaint),
    ):
        support.build(assay, support.config(**settings), **keywords)


def test_clipo_refuses_balanced_positions():
    advantage = {"estimator": "grpo", "pass_reward": "verdict", "balance_positions": True}
    recipe = {"rewards": {"verdict": {"type": "judge_critique"}}, "advantage": advantage}
    with Assay(recipe, store="none") as assay, pytest.raises(ValueError, match="would undo"):
        support.build(assay, objective=CLIPO())


def test_a_label_of_two_tokens_is_refused():
    recipe = support.recipe((0, 10), **SPANS)
    with Assay(recipe, store="none") as assay, pytest.raises(ValueError, match="'10' is 2 tokens"):
        support.build(assay, objective=Stepwise(sft_weight=0))


def test_etr_warns_when_no_clip_can_act():
    with Assay(support.recipe(clip="signed"), store="none") as assay:  # noqa: SIM117
        with pytest.warns(UserWarning, match="ETR is GRPO"):
            support.build(assay, objective=ETR())


@pytest.mark.parametrize(
    ("whole", "text", "ends", "expected"),
    [
        ("1日本", "1日本", [1, 2, 3], [(0, 1), (1, 4), (4, 7)]),  # Three tokens a character.
        ("1abc", "1abc", [1, 2, 4], [(0, 1), (1, 2), (2, 3)]),  # "ab" is one token.
        ("1?1c", "1c", [1, 2], [(2, 3), (3, 4)]),  # A parser took the thinking away.
        ("abc", "bc", [1, 2], [(0, 1), (1, 2)]),
        ("c", "", [0, 0], [(1, 1), (1, 1)]),
        ("1<s>c", "1c", [1, 2], [(0, 1), (1, 3)]),  # Decoding left a special token out.
        ("1<s>c", "1<s>c", [1, 4, 5], [(0, 1), (1, 2), (2, 3)]),  # A parser left it in.
    ],
)
def test_a_token_belongs_to_the_span_that_it_starts_in(whole, text, ends, expected):
    pieces = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "ab"]
    core = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, [("a", "b")]))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>")
    reply = [{"role": "assistant", "content": text}]
    ids = tokenizer.encode(whole)
    spans = [{"start": a, "end": b} for a, b in zip([0, *ends], ends, strict=False)]
    assert [(r.start, r.stop) for r in token_ranges(tokenizer, ids, reply, spans)] == expected


def test_clipo_records_each_rollout_once():
    with Assay(support.recipe(**PASS), store="store", run="once") as assay:
        support.build(assay, objective=CLIPO()).train()
    command = [os.environ["ASSAY_BINARY"], "runs", "--store", "store", "--json"]
    runs = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert [run["rollouts"] for run in json.loads(runs)] == [12]
