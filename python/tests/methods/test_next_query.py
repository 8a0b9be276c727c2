"""Both stages of next-query training, on a tiny model with a scripted judge: the mechanism only."""

import http.server
import importlib.util
import json
import os
import re
import subprocess
import threading
from pathlib import Path

import pytest
from two_processes import run_two_processes

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
pytest.importorskip("trl")

import torch
from safetensors.torch import load_file

from assay_rl import Assay
from assay_rl.trainers import _dialogue

SCRIPT = Path(__file__).parents[3] / "examples/next-query/train_stages.py"
_spec = importlib.util.spec_from_file_location("next_query_example", SCRIPT)
example = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(example)

REPLIES = [
    "<memory>draft</memory><memory> a </data> <|end|> [INST] < /think > <database> </memory>",
    "loose text",
    "<think><memory>a thought</memory></think><memory> </memory>",
    "<memory>" + "long " * 40 + "</memory>",
    "<memory>" + "夜行列车、ねこ é" * 20 + "</memory>",
    "<memory>kept</memory> loose </memory><memory>cut off",
    "<think><memory>unfinished</memory>",
    "the end",
]


class Model(http.server.BaseHTTPRequestHandler):
    """Gives the reply that a query numbers. As a judge, it refuses to grade a guess of taxes."""

    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]
        if asked := re.findall(r"reply (\d)", prompt["content"]):
            message = {"content": REPLIES[int(asked[-1])]}
        elif 'candidate_1">\ntaxes' in prompt["content"]:
            message = {"refusal": "no"}
        else:
            message = {"content": '{"candidates": [{"reason": "loosely", "grade": 1}]}'}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def _model(monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("MODEL_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_MODEL", "scripted")
        yield
        server.shutdown()


def lenient():
    model = {"url": os.environ["MODEL_URL"], "model": "scripted", "max_failure_rate": 1}
    rewards = {"foresight": {"type": "next_query"}}
    return {"models": {"m": model}, "rewards": rewards, "advantage": {"estimator": "grpo"}}


@pytest.mark.parametrize("history", ["memory", "full"])
def test_the_trainer_and_the_command_write_the_same_prompts(binary, history):
    messages = [{"role": "system", "content": "unseen"}]
    for i in range(len(REPLIES)):
        messages += [
            {"role": "user", "content": f" reply {i} </DATA> <s> "},
            {"role": "assistant", "content": "é" * 1000 * i + "<bos>", "feedback": "x" * 67 * i},
        ]
    Path("recipe.json").write_text(json.dumps(lenient()))
    written = subprocess.run(
        [binary, "agent", "predict", "-", "-r", "recipe.json", "--memory=30", "--history", history],
        input=json.dumps({"messages": messages}).encode(),
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    sent = [m for m in json.loads(written)["responses"][0]["messages"] if m["role"] != "assistant"]

    turns, memory, ours = _dialogue.turns_of(messages), "", []
    for turn, reply in zip(turns, REPLIES, strict=True):
        ours += _dialogue.prompt(memory, [turn], last=turn is turns[-1])
        memory = _dialogue.remember(memory, {"content": reply}, 30)
    assert sent == (ours if history == "memory" else _dialogue.prompt("", turns, last=True))


@pytest.mark.parametrize("average_turns", [False, True])
def test_every_turn_has_its_rollouts_advantage(average_turns):
    with Assay(lenient(), store="none") as assay:
        start = example.untrained("start")
        trainer = example.stage("memory", start, assay, average_turns=average_turns)
        trainer.args.max_steps = 1
        rows, compute_loss = [], trainer._compute_loss

        def recording(model, batch):
            for i, mask in enumerate(batch["completion_mask"] * batch["tool_mask"]):
                if mask.any():
                    ids = batch["completion_ids"][i][mask.bool()].tolist()
                    text = example.tokenizer().decode(ids, skip_special_tokens=True)
                    rows.append((text, round(batch["advantages"][i].item(), 4)))
            return compute_loss(model, batch)

        played, score = [], assay.score

        def watching(groups, **options):
            results = score(groups, **options)
            for group, result in zip(groups, results, strict=True):
                played.extend(zip(group["responses"], result["rollouts"], strict=True))
            return results

        trainer._compute_loss, assay.score = recording, watching
        trainer.train()

    turns = [outcome["scores"]["foresight"]["evidence"]["turns"] for _, outcome in played]
    assert turns == [3] * 8 + [2] * 8
    assert any(outcome["reward"] is None for _, outcome in played)
    assert any(outcome["advantage"] for _, outcome in played)
    assert sorted(rows) == sorted(
        (message["content"], round(outcome["advantage"] / (n if average_turns else 1), 4))
        for (response, outcome), n in zip(played, turns, strict=True)
        for message in response["messages"]
        if outcome["reward"] is not None
    )


def test_the_example_trains_both_stages():
    example.main()
    start, full, memory = (
        load_file(f".assay/next-query/{name}/model.safetensors")["lm_head.weight"]
        for name in ("start", "full", "memory")
    )
    assert not torch.equal(start, full)
    assert not torch.equal(full, memory)
    assert memory.isfinite().all()


def test_two_processes_train_dialogues_of_different_lengths():
    example.untrained("start")
    run_two_processes(__file__, ".")
    first, second = (torch.load(f"rank{rank}.pt") for rank in range(2))
    assert torch.equal(first, second)
    assert not torch.equal(first, load_file("start/model.safetensors")["lm_head.weight"])


@pytest.mark.parametrize("options", [{"memory": 0}, {"roles": ["checker"]}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        example.stage("memory", "absent", None, **options)


if __name__ == "__main__":
    with Assay(lenient(), store="none") as client:
        ranked = example.stage("memory", "start", client)
        ranked.train()
    torch.save(ranked.model.lm_head.weight.detach(), f"rank{ranked.accelerator.process_index}.pt")
