"""The graders' losses in TRL's trainers, on a tiny random model and rows that assay exported."""

import json
import re
import subprocess

import pytest

pytest.importorskip("trl")

import torch
import trl_support
from datasets import Dataset, load_dataset
from tokenizers import pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

from assay_rl.losses import calibration_loss, distillation_loss
from assay_rl.trainers.trl_graders import CalibratedDPOTrainer, DistilledSFTTrainer

pytestmark = pytest.mark.slow

WORDS = ["<unk>", "<eos>", "assistant", "grade", "}", "far", "near", *"3120"]
GRADES = [WORDS.index(grade) for grade in "0123"]
TEMPLATE = (
    "{% for m in messages %}{{ m.role }} {{ m.content }} <eos> {% endfor %}"
    "{% if add_generation_prompt %}assistant {% endif %}"
)
# A step of SGD at a rate of 1 moves the weights by the gradient.
SETTINGS = {
    "output_dir": "out",
    "max_steps": 1,
    "optim": "sgd",
    "learning_rate": 1.0,
    "lr_scheduler_type": "constant",
    "max_grad_norm": 0,
    "max_length": None,
    "logging_steps": 1,
    "use_cpu": True,
    "bf16": False,
    "activation_checkpointing": False,
    "save_strategy": "no",
    "report_to": "none",
    "disable_tqdm": True,
}


@pytest.fixture(scope="module")
def exported(binary, tmp_path_factory):
    """Six rows of each export, of several lengths, with the mock server as the teacher."""
    folder = tmp_path_factory.mktemp("graders")
    rows = [
        {"prompt": f"{i} far " * (i + 1), "responses": ["near", "far 2"], "expected": [i + 1, i]}
        for i in range(3)
    ]
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    mock = [binary, "mock", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(mock, stdout=subprocess.PIPE, text=True) as s:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/v1", s.stdout.readline())[0]
            recipe = {
                "models": {"mock": {"url": url, "model": "mock"}},
                "rewards": {"relevant": {"type": "grade", "labels": [0, 1, 2, 3]}},
            }
            (folder / "recipe.yaml").write_text(json.dumps(recipe))
            for line in ("targets -o targets.jsonl", "teacher --method rag-match -o ."):
                flags = [*line.split(), "rows.jsonl", "-r", "recipe.yaml", "--store", "none"]
                subprocess.run([binary, "export", *flags], cwd=folder, check=True)
        finally:
            s.terminate()
    return {
        name: load_dataset(
            "json", data_files=str(folder / f"{name}.jsonl"), split="train", cache_dir=str(folder)
        )
        for name in ("targets", "phase3")
    }


def changed(data, at, **columns):
    return Dataset.from_list([row | columns if i == at else row for i, row in enumerate(data)])


@pytest.fixture
def targets(exported):
    """One row has no gold, and an explanation that makes its reply longer than the others."""
    reply = [{"role": "assistant", "content": "1\nnear far 3"}]
    return changed(
        exported["targets"], 1, gold="", completion=reply, probabilities=[0, 0.7, 0.3, 0]
    )


@pytest.fixture
def pairs(exported):
    """One rationale has digits that are not its grade."""
    reply = [{"role": "assistant", "content": '{"analysis":"near 1 far 0","grade":3}'}]
    return changed(exported["phase3"], 1, chosen=reply)


def tokenizer(template=TEMPLATE, split=pre_tokenizers.Whitespace):
    settings = {"pad_token": "<eos>", "unk_token": "<unk>", "chat_template": template}
    return trl_support.tokenizer(WORDS, "<unk>", split, **settings)


def tiny(seed=0):
    torch.manual_seed(seed)
    size = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    return LlamaForCausalLM(
        LlamaConfig(vocab_size=len(WORDS), num_hidden_layers=1, initializer_range=0.3, **size)
    )


def build(kind, data, size=6, steps=1, config=None, **keys):
    batch = {"per_device_train_batch_size": size, "gradient_accumulation_steps": steps}
    settings = SETTINGS | batch | (config or {})
    if issubclass(kind, DPOTrainer):
        keys |= {"args": DPOConfig(**settings), "ref_model": tiny(1)}
    else:
        keys |= {"args": SFTConfig(**settings)}
    return kind(**{"model": tiny(), "processing_class": tokenizer()} | keys, train_dataset=data)


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def step(trainer):
    """Gives the loss and the gradient of one real optimiser step."""
    before = flat(trainer.model.parameters())
    loss = trainer.train().training_loss
    return torch.tensor(loss), before - flat(trainer.model.parameters())


def same(got, want):
    torch.testing.assert_close(got, want, atol=2e-5, rtol=1e-4)


def by_hand(loss, model):
    return loss.detach(), flat(torch.autograd.grad(loss, list(model.parameters())))


def read(model, row, column):
    """Gives a reply's tokens, and the log-probabilities of the vocabulary before each."""
    encode = tokenizer().apply_chat_template
    start = len(encode(row["prompt"], add_generation_prompt=True, return_dict=True)["input_ids"])
    ids = torch.tensor(encode(row["prompt"] + row[column], return_dict=True)["input_ids"])
    return ids[start:], model(ids[None]).logits[0, start - 1 : -1].log_softmax(-1)


def own(ids, log_p):
    return log_p.gather(1, ids[:, None])[:, 0]


def distilled(data, sft_weight=1, distillation_weight=1, **settings):
    model = tiny()
    replies = [read(model, row, "completion") for row in data]
    sft = -torch.cat([own(*reply) for reply in replies]).mean()
    logits = torch.stack([log_p[0, GRADES] for _, log_p in replies])
    teacher = torch.tensor([row["probabilities"] for row in data])
    gold = torch.tensor([int(row["gold"] or -100) for row in data])
    term = distillation_loss(logits, teacher, gold, **settings)
    return by_hand(sft_weight * sft + distillation_weight * term, model)


def calibrated(data, **settings):
    model, reference = tiny(), tiny(1)

    def h(column):
        sums = [[own(*read(m, row, column)).sum() for row in data] for m in (model, reference)]
        return torch.stack(sums[0]) - torch.stack(sums[1]).detach()

    # A reply ends with its grade, a brace and <eos>.
    grade = torch.stack([own(*read(model, row, "chosen"))[-3] for row in data])
    return by_hand(calibration_loss(h("chosen"), h("rejected"), grade, **settings), model)


def test_at_zero_distillation_is_sft(targets):
    ours = build(DistilledSFTTrainer, targets, 4, 2, distillation_weight=0)
    same(step(ours), step(build(SFTTrainer, targets, 4, 2)))


def test_at_zero_calibration_is_dpo(pairs):
    ours = build(CalibratedDPOTrainer, pairs, 4, 2, grade_weight=0)
    same(step(ours), step(build(DPOTrainer, pairs, 4, 2)))


@pytest.mark.parametrize(
    ("size", "steps", "settings"),
    [
        (6, 1, {}),
        (4, 2, {}),  # micro-batches of 4 and 2 rows
        (2, 5, {}),  # an epoch that ends before the step is full
        (3, 2, {"sft_weight": 0.3, "distillation_weight": 2, "temperature": 3, "gold_weight": 1}),
    ],
)
def test_distillation_is_its_formula_however_the_step_is_cut(targets, size, steps, settings):
    trainer = build(DistilledSFTTrainer, targets, size, steps, **settings)
    same(step(trainer), distilled(targets, **settings))


def test_a_gold_of_0_counts_where_grades_are_numbers(targets):
    texts = [row | {"gold": "0"} for row in targets]
    numbers = Dataset.from_list([row | {"grades": [0, 1, 2, 3], "gold": 0} for row in texts])
    same(step(build(DistilledSFTTrainer, numbers)), distilled(texts))


def test_distillation_under_label_smoothing_takes_a_second_pass(targets):
    config = {"label_smoothing_factor": 0.1}
    trainer = build(DistilledSFTTrainer, targets, 4, 2, config, sft_weight=0)
    same(step(trainer), distilled(targets, sft_weight=0))


def test_distillation_where_trainer_averages_the_micro_batches(targets):
    trainer = build(DistilledSFTTrainer, targets, 4, 2, sft_weight=0)
    trainer.model_accepts_loss_kwargs = False
    same(step(trainer), distilled(targets, sft_weight=0))


@pytest.mark.parametrize(
    ("size", "steps", "config"),
    [(6, 1, {}), (2, 3, {}), (3, 2, {"precompute_ref_log_probs": True, "pad_to_multiple_of": 16})],
)
def test_calibration_is_its_formula_however_the_step_is_cut(pairs, size, steps, config, tmp_path):
    pairs.save_to_disk(tmp_path / "pairs")  # TRL keeps the reference's figures beside the data.
    data, config = Dataset.load_from_disk(tmp_path / "pairs"), config | {"beta": 0.2}
    trainer = build(CalibratedDPOTrainer, data, size, steps, config, grade_weight=0.7)
    same(step(trainer), calibrated(pairs, beta=0.2, grade_weight=0.7))


@pytest.mark.parametrize(
    ("kind", "name", "metric"),
    [
        (DistilledSFTTrainer, "targets", "distillation_loss"),
        (CalibratedDPOTrainer, "phase3", "grade_loss"),
    ],
)
def test_an_export_trains_as_it_is(exported, kind, name, metric):
    data = exported[name]
    trainer = build(kind, data, 3, 2, {"max_steps": 4, "learning_rate": 0.05})
    before = trainer.evaluate(data)
    trainer.train()
    assert trainer.evaluate(data)[f"eval_{metric}"] < before[f"eval_{metric}"]
    assert sum(metric in entry for entry in trainer.state.log_history) == 4
    want, _ = distilled(data) if name == "targets" else calibrated(data)
    assert before["eval_loss"] == pytest.approx(want.item(), rel=1e-4)


@pytest.mark.parametrize(
    ("at", "columns", "error"),
    [
        (0, {"grades": ["0", "1", "2", "near far"]}, "'near far' is not one token"),
        (0, {"grades": ["0", "1", "2", "unheard"]}, "'unheard' is not one token"),
        (2, {"grades": ["3", "2", "1", "0"]}, "one scale at a time"),
        (2, {"probabilities": [0.5, 0.5]}, "one for each"),
        (2, {"probabilities": [0.0] * 4}, "not all 0"),
        (2, {"gold": "4", "id": "x"}, "row 'x': its gold is '4'"),
    ],
)
def test_bad_targets_are_refused_at_the_start(targets, at, columns, error):
    with pytest.raises(ValueError, match=error):
        build(DistilledSFTTrainer, changed(targets, at, **columns))


@pytest.mark.parametrize("text", ["near", '{"grade":2,"why":"near"}', '{"x":"1","grade":7}'])
def test_a_reply_that_does_not_end_in_its_grade_is_refused(pairs, text):
    with pytest.raises(ValueError, match="must end like"):
        build(
            CalibratedDPOTrainer, changed(pairs, 2, chosen=[{"role": "assistant", "content": text}])
        )


def test_unfit_settings_are_refused_at_the_start(targets, pairs):
    thinks = TEMPLATE.replace("{{ m.content }}", "far {{ m.content }}")
    joins = tokenizer(split=pre_tokenizers.WhitespaceSplit)
    whole = build(CalibratedDPOTrainer, pairs).train_dataset
    longest = max(len(row["prompt_ids"] + row["chosen_ids"]) for row in whole)
    sft, dpo = DistilledSFTTrainer, CalibratedDPOTrainer
    for kind, data, keys, error in [
        (sft, targets, {"processing_class": tokenizer(thinks)}, "reply begins 'far"),
        (sft, targets, {"config": {"packing": True, "max_length": 999}}, "unset packing"),
        (sft, targets, {"config": {"completion_only_loss": False}}, "no prompt precedes"),
        (sft, targets, {"config": {"max_length": 3}}, "max_length=None"),
        (sft, targets, {"temperature": -1}, "temperature"),
        (sft, targets.remove_columns("probabilities"), {}, "assay export targets"),
        (sft, targets.to_iterable_dataset(), {}, "without streaming"),
        (dpo, pairs, {"processing_class": joins}, "'0' is not one token"),
        (dpo, pairs, {"config": {"max_length": longest - 1}}, "would be cut"),
        (dpo, pairs, {"grade_weight": -1}, "grade_weight"),
    ]:
        with pytest.raises(ValueError, match=error):
            build(kind, data, **keys)
