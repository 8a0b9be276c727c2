"""TRL's own trainers take each file of `assay export` as it is, on a tiny random model."""

import json
import math
import random
import re
import runpy
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

pytest.importorskip("trl")

import torch
import trl
from datasets import load_dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    LlamaConfig,
    LlamaForCausalLM,
    LlamaForSequenceClassification,
    PreTrainedTokenizerFast,
)

from assay_rl import Assay
from assay_rl.trainers.trl import reward_functions

EXAMPLE = Path(__file__).parents[3] / "examples" / "export"
TOPICS = ["bread", "trains", "gardens", "rivers", "music"]
WORDS = ["<unk>", "<eos>", "ask", "good", "bad", "lookup", "observed", *"01234", *TOPICS]
TEMPLATE = (
    "{% for m in messages %}{{ m.role }} {% if m.role == 'assistant' %}{% generation %}"
    "{{ m.content }} {% for c in m.tool_calls or [] %}"
    "{{ c.function.name }} {{ c.function.arguments | tojson }} {% endfor %}<eos>"
    "{% endgeneration %}{% else %}{{ m.content }}{% endif %} {% endfor %}"
    "{% if add_generation_prompt %}assistant {% endif %}"
)
SETTINGS = {
    "output_dir": "out",
    "max_steps": 3,
    "learning_rate": 0.02,
    "logging_steps": 1,
    "use_cpu": True,
    "bf16": False,
    "activation_checkpointing": False,
    "save_strategy": "no",
    "report_to": "none",
    "disable_tqdm": True,
}


def tokenizer():
    words = Tokenizer(models.WordLevel({w: i for i, w in enumerate(WORDS)}, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<eos>", pad_token="<eos>", chat_template=TEMPLATE
    )


def tiny(architecture=LlamaForCausalLM, **keys):
    torch.manual_seed(0)
    size = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    return architecture(
        LlamaConfig(vocab_size=len(WORDS), num_hidden_layers=1, pad_token_id=1, **size, **keys)
    )


def train(trainer_class, model, config, path, **keys):
    data = load_dataset("json", data_files=path, split="train", cache_dir="cache")
    trainer = trainer_class(
        model=model, args=config, train_dataset=data, processing_class=tokenizer(), **keys
    )
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert len(losses) == 3
    assert all(map(math.isfinite, losses))
    return trainer, losses


def trained_words(trainer):
    labels = next(iter(trainer.get_train_dataloader()))["labels"]
    return {WORDS[i] for i in labels[labels >= 0].tolist()} - {"<unk>", "<eos>"}


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def assay(binary):
    return lambda line: subprocess.run([binary, *line.split()], check=True)


@pytest.fixture
def _scored(assay):
    """A run in which some rollouts use a tool, each with arguments of its own."""
    rows = [{"prompt": f"ask {i}", "responses": ["bad", "good"]} for i in range(3)]
    for arguments in ({"query": "q"}, {"page": 2}):
        call = {"function": {"name": "lookup", "arguments": json.dumps(arguments)}}
        turns = [
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "content": "observed"},
            {"role": "assistant", "content": "good"},
        ]
        tools = [{"type": "function", "function": {"name": "lookup"}}]
        rows.append({"prompt": "ask", "responses": [turns, "bad"], "tools": tools})
    write("rollouts.jsonl", rows)
    Path("recipe.yaml").write_text("rewards: {kind: {type: regex, pattern: good}}")
    assay("score rollouts.jsonl -r recipe.yaml -o scores.jsonl")


@pytest.mark.usefixtures("_scored")
def test_sft_learns_only_what_the_best_rollouts_said(assay):
    assay("export sft last -o sft.jsonl")
    config = trl.SFTConfig(**SETTINGS, assistant_only_loss=True)
    trainer, losses = train(trl.SFTTrainer, tiny(), config, "sft.jsonl")
    assert len(trainer.train_dataset) == 5
    assert trained_words(trainer) == {"good", "lookup"}
    assert losses[-1] < losses[0]


@pytest.mark.usefixtures("_scored")
def test_pairs_teach_a_policy_and_a_reward_model(assay):
    assay("export pairs rollouts.jsonl --results-file scores.jsonl -o pairs.jsonl")
    policy, scorer = tiny(), tiny(LlamaForSequenceClassification, num_labels=1)
    config = trl.DPOConfig(**SETTINGS)
    _, losses = train(trl.DPOTrainer, policy, config, "pairs.jsonl", ref_model=tiny())
    assert losses[-1] < losses[0]
    after = policy(tokenizer()("user ask 1 assistant", return_tensors="pt")["input_ids"]).logits
    assert after[0, -1, WORDS.index("good")] > after[0, -1, WORDS.index("bad")]

    train(trl.RewardTrainer, scorer, trl.RewardConfig(**SETTINGS), "pairs.jsonl")
    texts = [f"user ask 1 assistant {reply} <eos>" for reply in ("good", "bad")]
    good, bad = scorer(tokenizer()(texts, return_tensors="pt")["input_ids"]).logits
    assert good > bad


class Judge(BaseHTTPRequestHandler):
    """Grades a response by its topic: mostly so in probabilities, and half the time in traces."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(body)
        grade = TOPICS.index(re.findall("|".join(TOPICS), request["messages"][-1]["content"])[-1])
        choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": str(grade)}}
        if request.get("logprobs"):
            p = [{"token": str(k), "logprob": -0.5 if k == grade else -2.5} for k in range(5)]
            choice["logprobs"] = {"content": [p[grade] | {"top_logprobs": p}]}
        else:
            self.server.turn += 1
            said = (grade + self.server.turn % 2) % 5
            choice["message"]["content"] = f"{said}\ntopic: it is \\boxed{{yes}}\n{said}"
        reply = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def _judge():
    with ThreadingHTTPServer(("127.0.0.1", 0), Judge) as server:
        server.turn = 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        model = {"url": f"http://127.0.0.1:{server.server_port}/v1", "model": "m", "concurrency": 1}
        write("judge.yaml", [{"models": {"m": model}, "rewards": {"g": {"type": "grade"}}}])
        yield
        server.shutdown()


def write_graded(n):
    """Every other response has a gold label."""
    grades = random.Random(0).choices(range(5), k=n)
    rows = [
        {"prompt": f"ask {i}", "responses": [f"on {TOPICS[k]}"], "expected": [None if i % 2 else k]}
        for i, k in enumerate(grades)
    ]
    write("graded.jsonl", rows)


@pytest.mark.usefixtures("_judge")
def test_a_stage_trains_under_grpo_and_its_traces_under_sft(assay):
    write_graded(8)
    assay("export curriculum graded.jsonl -r judge.yaml --checkpoints topic -o stages")
    train(trl.SFTTrainer, tiny(), trl.SFTConfig(**SETTINGS), "stages/stage1-sft.jsonl")

    # With no checkpoints, a trace is a label twice. A random policy never writes one.
    reward = {"type": "judge_answer_first", "checkpoints": []}
    with Assay({"rewards": {"trace": reward}}, store="none") as engine:
        config = trl.GRPOConfig(**SETTINGS, num_generations=4, max_completion_length=2)
        functions = reward_functions(engine, config)
        trainer, _ = train(
            trl.GRPOTrainer, tiny(), config, "stages/stage1.jsonl", reward_funcs=functions
        )
        row = trainer.train_dataset[0]
        gold = row["reference"]
        (result,) = engine.score([row | {"responses": [f"{gold}\n{gold}", gold]}])
    assert [rollout["reward"] for rollout in result["rollouts"]] == [1, 0]
    assert trainer.state.log_history[0]["rewards/trace/mean"] == 0


@pytest.mark.usefixtures("_judge")
def test_targets_distil(assay):
    write_graded(60)
    assay("export targets graded.jsonl -r judge.yaml -o targets.jsonl")
    trainer, _ = train(trl.SFTTrainer, tiny(), trl.SFTConfig(**SETTINGS), "targets.jsonl")
    assert set() < trained_words(trainer) <= set("01234")

    def count_words(texts):
        return torch.tensor([[float(text.split().count(w)) for w in WORDS] for text in texts])

    report = runpy.run_path(str(EXAMPLE / "fit_student.py"))["fit"]("targets.jsonl", count_words)
    assert report["kl_after"] < report["kl_before"] / 3
    assert report["agreement"] > 0.9 > report["majority"]
