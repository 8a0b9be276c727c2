"""Each file of `assay export teacher` trains, as it is, in its real TRL trainer.

The teacher is the mock server and the student a tiny random model, so this proves
the formats, and nothing about the judges that would come of them.
"""

import json
import math
import re
import subprocess

import pytest

pytest.importorskip("trl")

from datasets import load_dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, set_seed
from trl import DPOConfig, DPOTrainer, GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from assay_rl import Assay
from assay_rl.trainers.trl import AssayGRPOTrainer

# Only prompts say "material". Each later word is a whole verdict, for a random policy to hit on.
VERDICTS = [
    r"\boxed{9,1}",
    r"\boxed{1,9}",
    "<rubric>x</rubric><answer>1</answer>",
    '{"answer":"1"}',
    '{"answer":"2"}',
]
WORDS = ["<unk>", "<eos>", "material", *VERDICTS]
TEMPLATE = (
    "{% for m in messages %}{{ m.role }} {{ m.content }} <eos> {% endfor %}"
    "{% if add_generation_prompt %}assistant {% endif %}"
)
STEPS = 2
QUICK = {
    "output_dir": "out",
    "max_steps": STEPS,
    "use_cpu": True,
    "bf16": False,
    "gradient_checkpointing": False,
    "save_strategy": "no",
    "report_to": "none",
    "logging_steps": 1,
    "disable_tqdm": True,
}


@pytest.fixture(scope="module")
def models_block(binary):
    command = [binary, "mock", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/v1", server.stdout.readline())
            assert url, "the mock server did not start"
            yield {"models": {"mock": {"url": url[0], "model": "mock"}}}
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def exported(binary, models_block, tmp_path_factory):
    folder = tmp_path_factory.mktemp("teacher")
    row = {"evidence": ["a fact"], "responses": ["good", "bad"], "expected": [1, 0]}
    rows = [json.dumps({"id": f"q{i}", "prompt": f"question {i}", **row}) for i in range(24)]
    (folder / "rows.jsonl").write_text("\n".join(rows))
    rewards = {"rewards": {"relevant": {"type": "grade", "labels": [0, 1]}}}
    (folder / "recipe.yaml").write_text(json.dumps(models_block | rewards))
    for method in ["writing-zero", "proxy-grm", "rag-match", "afrl"]:
        flags = ["--method", method, "-r", "recipe.yaml", "-o", method, "--store", "none"]
        subprocess.run([binary, "export", "teacher", "rows.jsonl", *flags], cwd=folder, check=True)

    def load(name):
        file = str(folder / f"{name}.jsonl")
        return load_dataset("json", data_files=file, split="train", cache_dir=str(folder / "cache"))

    return load


@pytest.fixture
def student():
    set_seed(0)
    words = Tokenizer(models.WordLevel({w: i for i, w in enumerate(WORDS)}, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<eos>", pad_token="<eos>", chat_template=TEMPLATE
    )
    size = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(WORDS), num_hidden_layers=1, **size))
    return {"model": model, "processing_class": tokenizer}


def train(trainer):
    """Returns what each step logged, having checked that the weights moved."""
    before = trainer.model.lm_head.weight.detach().clone()
    result = trainer.train()
    assert result.global_step == STEPS
    assert math.isfinite(result.training_loss)
    assert not before.equal(trainer.model.lm_head.weight)
    return trainer.state.log_history[:STEPS]


@pytest.mark.parametrize(
    "name",
    [
        "writing-zero/sft",
        "proxy-grm/sft",
        "proxy-grm/proxy-sft",
        "rag-match/phase1",
        "rag-match/phase2",
        "afrl/sft",
    ],
)
def test_traces_train_with_no_loss_on_the_prompt(exported, student, name):
    config = SFTConfig(per_device_train_batch_size=2, max_length=None, **QUICK)
    trainer = SFTTrainer(**student, args=config, train_dataset=exported(name))
    train(trainer)
    batch = next(iter(trainer.get_train_dataloader()))
    assert WORDS.index("material") in batch["input_ids"]
    assert WORDS.index("material") not in batch["labels"]


def test_the_third_phase_trains_under_dpo_with_a_likelihood_term(exported, student):
    student["model"].save_pretrained("phase2")
    student["model"] = "phase2"
    config = DPOConfig(
        loss_type=["sigmoid", "sft"],
        beta=0.1,
        per_device_train_batch_size=2,
        max_length=None,
        **QUICK,
    )
    steps = train(DPOTrainer(**student, args=config, train_dataset=exported("rag-match/phase3")))
    # The first step's policy is its reference, so DPO's part is log 2, and the rest is likelihood.
    assert steps[0]["loss"] > math.log(2) + 1


def grpo_config(prompts=2):
    return GRPOConfig(
        per_device_train_batch_size=8 * prompts, num_generations=8, max_completion_length=1, **QUICK
    )


@pytest.mark.parametrize(
    ("name", "reward"),
    [("writing-zero/rl", "judge_critique"), ("proxy-grm/rl", "rubric_transfer")],
)
def test_tasks_train_under_their_reward(exported, student, models_block, tmp_path, name, reward):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text(json.dumps(models_block | {"rewards": {"judge": {"type": reward}}}))
    with Assay(str(recipe)) as assay:
        model = student.pop("model")
        data = exported(name)
        steps = train(
            AssayGRPOTrainer(model, assay, **student, args=grpo_config(), train_dataset=data)
        )
    assert [step["assay/judge/missing"] for step in steps] == [0] * STEPS
    assert max(step["assay/judge/mean"] for step in steps) > -2


def verdict(completions, reference, **_):
    """The proxy's reward, as docs/export-teacher.md gives it."""
    said = [re.findall(r'"answer"\s*:\s*"([12])"', c[-1]["content"]) for c in completions]
    return [1.0 if s == [str(r)] else -1.0 for s, r in zip(said, reference, strict=True)]


def test_the_proxy_trains_on_its_verdicts(exported, student):
    data = exported("proxy-grm/proxy-rl")
    assert set(data["reference"]) == {1, 2}
    config = grpo_config(prompts=len(data))
    steps = train(GRPOTrainer(**student, reward_funcs=verdict, args=config, train_dataset=data))
    assert max(step["reward"] for step in steps) > -1
