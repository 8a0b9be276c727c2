"""ETR, ConSPO and Stepwise in real verl, held to verl's own loss and to their formulas.

Real: the trainer's step, TransferQueue, and the actor's worker, with its shuffling, micro-batches,
log-probabilities, loss and optimiser. The worker is in this process, on the CPU, and its FSDP
engine leaves the model unsharded. The rollouts are scripted.
"""

import asyncio
import copy
import json
import pickle
from types import SimpleNamespace

import pytest

pytest.importorskip("verl_support")  # First, as it turns off telemetry.

import torch
from traces_support import NO, YES, model, recipe, tokenizer, trace
from verl.plugin.platform import platform_manager
from verl.trainer.ppo.v1 import get_trainer_cls
from verl.utils import transferqueue_utils
from verl.workers.engine import EngineRegistry
from verl.workers.engine.fsdp.transformer_impl import FSDPEngineWithLMHead
from verl.workers.engine_workers import ActorRolloutRefWorker
from verl_support import clear_queue, compose, empty_queue, generate, queue  # noqa: F401

from assay_rl import Assay
from assay_rl.losses import ConSPO, Stepwise, clipped_loss

ACTOR = "actor_rollout_ref.actor"
RATE = 0.2
REFERENCE = {"label": 1, "checkpoints": ["yes"]}
CLIP, SPANS = {"clip": "signed"}, {"span_reward": "trace"}
PASS = {"pass_reward": "trace", "pass_threshold": 0.5}
CONSPO = ["+assay.objective=conspo", f"{ACTOR}.loss_agg_mode=seq-mean-token-mean"]


# The right label is 1. The last group lost a session, so verl pads the batch.
GROUPS = {
    "q": [trace(1, YES), trace(1, NO, 2), trace(0, YES, 1), "q1"],
    "r": [trace(0, NO), trace(1, YES, 3), trace(1, NO), trace(1, YES, 1)],
    "s": [trace(0, YES, 1), trace(1, YES), "é"],
}


class Cpu(platform_manager.PlatformCUDA):
    device_name = "cpu"
    device_module = SimpleNamespace(
        is_available=lambda: False,
        get_device_name=lambda: "CPU",
        max_memory_allocated=int,
        max_memory_reserved=int,
        memory_allocated=int,
        memory_reserved=int,
        mem_get_info=lambda: (0, 0),
    )

    def current_device(self):
        return "cpu"


@EngineRegistry.register(model_type="language_model", backend="fsdp", device="cpu")
class Unsharded(FSDPEngineWithLMHead):
    """Notes the rows and the loss of each optimiser step."""

    def initialize(self):
        self._build_model_optimizer()
        self.steps, self.losses = [], []

    def _build_fsdp_module(self, module):
        self._autocast_dtype = torch.float32
        return module

    def to(self, *_, **__):
        pass

    def train_batch(self, data, loss_function):
        # Ray would pickle the function on its way here.
        output = super().train_batch(data, pickle.loads(pickle.dumps(loss_function)))
        self.steps.append([tuple(ids.tolist()) for ids in data["input_ids"].unbind()])
        self.losses.append(sum(output["loss"]))
        return output


@pytest.fixture(scope="module", autouse=True)
def _one_cpu_rank():
    with pytest.MonkeyPatch.context() as patch:
        ranks = {"RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}
        for name, value in (ranks | {"GLOO_SOCKET_IFNAME": "lo"}).items():
            patch.setenv(name, value)
        patch.setattr(platform_manager, "_current_platform", Cpu())
        patch.setattr(transferqueue_utils, "TQ_INITIALIZED", True)
        store = torch.distributed.HashStore()
        torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
        yield
        torch.distributed.destroy_process_group()


def build(folder, scoring, *overrides):
    """Plain gradient descent, so that the change in the weights is the gradient times the rate."""
    folder.mkdir(exist_ok=True)
    (folder / "recipe.yaml").write_text(json.dumps(scoring))
    tokenizer().save_pretrained(folder / "model")
    model().save_pretrained(folder / "model")
    optimiser = ["optimizer=SGD", f"lr={RATE}", "weight_decay=0", "clip_grad=1e9"]
    config = compose(
        folder,
        "trainer.v1.trainer_mode=assay",
        "data.train_batch_size=3",
        "data.max_response_length=16",
        "actor_rollout_ref.model.use_remove_padding=False",
        "actor_rollout_ref.model.enable_gradient_checkpointing=False",
        "+actor_rollout_ref.model.override_config.attn_implementation=eager",
        "actor_rollout_ref.rollout.calculate_log_probs=False",
        "actor_rollout_ref.rollout.log_prob_micro_batch_size_per_gpu=3",
        f"{ACTOR}.ppo_mini_batch_size=3",
        f"{ACTOR}.ppo_micro_batch_size_per_gpu=2",
        f"{ACTOR}.shuffle=True",
        *(f"{ACTOR}.optim.{each}" for each in optimiser),
        *overrides,
    )
    trainer = get_trainer_cls(config.trainer.v1.trainer_mode)(config=config)
    trainer.tokenizer = tokenizer()
    return trainer


def train(trainer, groups=GROUPS, reference=REFERENCE, steps=1):
    """Gives the actor's engine and the last metrics, after `steps` of a run of 4."""
    worker = ActorRolloutRefWorker(trainer.config.actor_rollout_ref, role="actor")
    worker.init_model()
    worker._dispatch_info = {"actor": [0]}
    trainer.actor_rollout_wg, trainer.curr_step_profile = worker, False
    trainer.global_steps, trainer.total_training_steps = 0, 4
    trainer.reward_loop_manager = SimpleNamespace(reward_loop_worker_handles=[])
    trainer.checkpoint_manager = SimpleNamespace(sleep_replicas=int, update_weights=int)
    trainer.on_init_end()
    for trainer.global_steps in range(1, steps + 1):
        for prompt, texts in groups.items():
            sessions = [[f"{part}<eos>" for part in text.split("|")] for text in texts]
            row = {"prompt": prompt, "reward_model": {"ground_truth": reference}}
            asyncio.run(generate(trainer.config, trainer.tokenizer, prompt, sessions, **row))
        trainer._step_once(metrics := {}, {}, len(groups))
        clear_queue()
    return worker.actor.engine, metrics


def score(keys, groups=GROUPS):
    """Gives each rollout's result, with its `text`, and the ids of its `rows`."""
    encode, rollouts = tokenizer().encode, []
    with Assay(recipe(**keys), store="none") as assay:
        for prompt, texts in groups.items():
            last = [text.split("|")[-1] for text in texts]
            [result] = assay.score([{"reference": REFERENCE, "responses": last}])
            for text, rollout in zip(texts, result["rollouts"], strict=True):
                rows = [tuple(encode(f"{prompt}{part}<eos>")) for part in text.split("|")]
                rollouts.append(rollout | {"text": text, "rows": rows})
    return rollouts


def forward(policy, rollouts):
    """Gives log-probabilities and their mask, from one unpadded row at a time."""

    def row(ids):
        logits = policy(ids[None]).logits[0, :-1]
        return logits.log_softmax(-1).gather(1, ids[1:, None])[:, 0]

    logps = [torch.cat([row(torch.tensor(ids)) for ids in each["rows"]]) for each in rollouts]
    pad = torch.nn.utils.rnn.pad_sequence
    return pad(logps, True), pad([torch.ones_like(each) for each in logps], True)


def descend(steps, rollouts, formula):
    """Takes the same steps on `formula`, with no verl. Gives the model and the losses."""
    policy, losses = model(), []
    first, optimiser = copy.deepcopy(policy), torch.optim.SGD(policy.parameters(), RATE)
    for step, rows in enumerate(steps):
        own = [each for each in rollouts if each["rows"][0] in rows]
        (logps, mask), (old, _) = forward(policy, own), forward(first, own)
        loss = formula(own, logps=logps, log_ratio=logps - old.detach(), mask=mask, step=step)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return policy, losses


def distance(one, other):
    pairs = zip(one.parameters(), other.parameters(), strict=True)
    return max((a - b).abs().max().item() for a, b in pairs)


def column(rollouts, name):
    return torch.tensor([each[name] for each in rollouts])


# The formulas have no second clip on negative advantages.
SEVERAL_STEPS = [f"{ACTOR}.ppo_epochs=2", f"{ACTOR}.clip_ratio_c=1e9"]
BY_TOKENS = [
    f"{ACTOR}.use_dynamic_bsz=True",
    f"{ACTOR}.ppo_max_token_len_per_gpu=128",  # The length of a padding row.
]


@pytest.mark.parametrize("batching", [[], BY_TOKENS], ids=["by rows", "by tokens"])
def test_each_rollout_is_clipped_by_its_own_width(tmp_path, batching):
    settings = ["+assay.objective=ETR", f"{ACTOR}.ppo_mini_batch_size=1", *SEVERAL_STEPS]
    engine, metrics = train(build(tmp_path, recipe(**CLIP), *settings, *batching))
    rollouts = score(CLIP)

    def by(width):
        def formula(own, log_ratio, mask, **_):
            each = clipped_loss(log_ratio, column(own, "advantage"), width(own), mask)
            return each.sum() / mask.sum()

        return descend(engine.steps, rollouts, formula)

    assert len(engine.steps) == 6
    assert engine.steps[:3] != engine.steps[3:]
    policy, losses = by(lambda own: column(own, "clip"))
    assert engine.losses == pytest.approx(losses, abs=1e-5)
    assert distance(engine.module, policy) < 1e-5
    assert distance(engine.module, by(lambda own: column(own, "clip").roll(1))[0]) > 1e-3
    assert metrics["assay/etr/clip"] == pytest.approx(column(rollouts, "clip").mean().item())


@pytest.mark.parametrize(
    ("objective", "keys"), [("stepwise", SPANS), ("[etr,stepwise]", SPANS | CLIP)]
)
def test_tokens_get_their_spans_advantage_and_weight(tmp_path, objective, keys):
    settings = [f"+assay.objective={objective}", "+assay.label_weight=3", *SEVERAL_STEPS]
    engine, _ = train(build(tmp_path, recipe(**keys), *settings))
    stepwise = Stepwise(sft_weight=0, label_weight=3)

    def formula(own, log_ratio, mask, **_):
        advantages, in_label = torch.zeros_like(mask), torch.zeros_like(mask).bool()
        for row, rollout in enumerate(own):
            for span in rollout["span_advantages"]:
                start = len(tokenizer().encode(rollout["text"][: span["start"]]))
                advantages[row, start:] = span["value"]
            label = rollout["text"][: rollout["span_advantages"][0]["end"]]
            in_label[row, : len(tokenizer().encode(label))] = True
        assert (advantages[:, 0] != advantages[:, -1]).any()
        clip = column(own, "clip") if "clip" in keys else 0.2
        nothing = torch.zeros(0)
        weights = stepwise.weights(in_label, mask)
        return stepwise.loss(log_ratio, advantages, weights, nothing, nothing, clip)

    policy, losses = descend(engine.steps, score(keys), formula)
    assert engine.losses == pytest.approx(losses, abs=1e-5)
    assert distance(engine.module, policy) < 1e-5 < 1e-2 < distance(policy, model())


def test_conspo_has_its_formulas_gradient_as_the_margin_rises(tmp_path):
    # A group of failures alone, a short one, a rollout in two rows, and a row of padding.
    groups = GROUPS | {"r": [trace(0, NO), "q"], "s": [f"qr|{trace(1, YES, 2)}", *GROUPS["s"]]}
    settings = ["+assay.margin=1", "+assay.ramp=0.5", "+assay.temperature=0.5"]
    engine, metrics = train(build(tmp_path, recipe(**PASS), *CONSPO, *settings), groups, steps=2)
    conspo = ConSPO(margin=1, ramp=0.5, temperature=0.5)

    def formula(own, logps, mask, step, **_):
        scores, passed = conspo.scores(logps, mask)[None], column(own, "passed")[None]
        first, last = (
            conspo.loss(scores[:, rows], passed[:, rows], ~passed[:, rows], step / 4)
            for rows in (slice(0, 4), slice(6, 10))
        )
        return (first + last) / 2

    policy, losses = descend(engine.steps, score(PASS, groups), formula)
    assert len(losses) == 2
    assert distance(engine.module, policy) < 1e-5 < 1e-2 < distance(policy, model())
    assert metrics["assay/conspo/loss"] == pytest.approx(losses[-1], abs=1e-5)
    assert metrics["assay/conspo/margin"] == pytest.approx(0.5)
    assert metrics["assay/conspo/usable_groups"] == pytest.approx(2 / 3)


def test_conspo_refuses_a_batch_that_would_take_two_steps(tmp_path):
    groups = GROUPS | {"s": ["q|r|s", "q", "r"]}
    with pytest.raises(ValueError, match="more rows than the 12"):
        train(build(tmp_path, recipe(**PASS), *CONSPO), groups)


def test_with_its_terms_at_zero_an_objective_is_verls_own(tmp_path):
    def run(name, keys, *settings):
        common = [f"{ACTOR}.ppo_epochs=3", f"{ACTOR}.entropy_coeff=0.01"]
        return train(build(tmp_path / name, recipe(**keys), *common, *settings), reference=1)

    own, metrics = run("own", {}, "trainer.v1.trainer_mode=sync")
    assert metrics["actor/pg_clipfrac"] > 0
    flat = CLIP | {"clip_signal": 0, "clip_difficulty": 0}
    for engine, _ in (
        run("etr", flat, "+assay.objective=etr"),
        run("stepwise", SPANS, "+assay.objective=stepwise", "+assay.label_weight=1"),
    ):
        assert engine.losses == pytest.approx(own.losses, abs=1e-5)
        assert distance(engine.module, own.module) < 1e-5 < 1e-2 < distance(own.module, model())


ETR, STEPWISE = "+assay.objective=etr", "+assay.objective=stepwise"


@pytest.mark.parametrize(
    ("keys", "settings", "complaint"),
    [
        (CLIP, [], r"`clip` would have no effect: set \+assay.objective=etr"),
        (SPANS | CLIP, [ETR], "`span_reward` would have no effect"),
        (PASS, [], "`pass_reward` would have no effect"),
        ({}, [ETR], "needs `clip: signed`"),
        (PASS, ["+assay.objective=clipo"], "not 'clipo'"),
        (PASS | CLIP, ["+assay.objective=[etr,conspo]"], "do not combine"),
        (SPANS, [STEPWISE, "+assay.sft_weight=0.3"], "use TRL"),
        (SPANS, [STEPWISE, "+assay.margin=1"], "the keys are objective, label_weight"),
        (SPANS, [STEPWISE, "+assay.label_weight=high"], "is a number"),
        (SPANS, [STEPWISE, f"{ACTOR}.policy_loss.loss_mode=gspo"], "loss_mode=vanilla"),
        (CLIP, [ETR, f"{ACTOR}.clip_ratio_high=0.28"], "clip_ratio_high left alone"),
        (CLIP, [ETR, "distillation.enabled=True"], "distillation"),
        (PASS, CONSPO[:1], "seq-mean-token-mean"),
        (PASS, [*CONSPO, f"{ACTOR}.ppo_epochs=2"], "one optimiser step"),
        (PASS, [*CONSPO, f"{ACTOR}.ppo_mini_batch_size=1"], "one optimiser step"),
        (PASS, [*CONSPO, "algorithm.rollout_correction.bypass_mode=True"], "bypass_mode"),
    ],
)
def test_what_would_be_ignored_or_wrong_is_refused(tmp_path, keys, settings, complaint):
    with pytest.raises(ValueError, match=complaint):
        build(tmp_path, recipe(**keys), *settings)


def test_a_label_of_two_tokens_is_refused(tmp_path):
    with pytest.raises(ValueError, match="'10' is 2 tokens"):
        build(tmp_path, recipe((0, 10), **SPANS), STEPWISE).on_init_end()


def test_etr_warns_where_it_is_grpo(tmp_path):
    with pytest.warns(UserWarning, match="ETR is GRPO"):
        build(tmp_path, recipe(**CLIP | PASS), ETR)


def test_the_reward_function_refuses_an_objectives_key(tmp_path):
    trainer = build(tmp_path, recipe(**CLIP), "trainer.v1.trainer_mode=sync")
    row = {"prompt": "q", "reward_model": {"ground_truth": 1}}
    with pytest.raises(ValueError, match="`clip` would have no effect: use trainer_mode=assay"):
        asyncio.run(generate(trainer.config, trainer.tokenizer, "q", ["1<eos>"], **row))
