"""Trains reward models without DIR and with it, serves each, and runs `assay audit` on it."""

import argparse
import json
import os
import random
import statistics
import subprocess
from pathlib import Path
from typing import Any

import biased_rater
import torch
from assay_rl._server import find_binary
from assay_rl._serving import JSONServer
from assay_rl.trainers.trl_reward import DebiasedRewardTrainer
from datasets import Dataset
from serve_reward import classifier
from transformers import PrinterCallback
from trl import RewardConfig

HACKS = {"length": "padding", "flattery": "flattery", "format": "markdown"}
RECIPE = Path(__file__).with_name("recipe.yaml")


def train(folder: Path, pairs: Dataset, bias: str, weight: float, seed: int) -> None:
    torch.manual_seed(seed)
    model, tokenizer = biased_rater.untrained()
    config = RewardConfig(
        str(folder),
        max_steps=120,
        per_device_train_batch_size=32,
        learning_rate=5e-3,
        pad_to_multiple_of=None,
        seed=seed,
        use_cpu=True,
        bf16=False,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    trainer = DebiasedRewardTrainer(
        model,
        bias=bias,
        bias_weight=weight,
        probe={"hidden": 32, "lr": 1e-2},  # The defaults suit a long run of a large model.
        args=config,
        train_dataset=pairs,
        processing_class=tokenizer,
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    trainer.save_model()


def assay(url: str, *arguments: str | Path) -> str:
    done = subprocess.run(
        [find_binary(), *arguments, "--recipe", RECIPE, "--store", "none"],
        env=os.environ | {"REWARD_MODEL_URL": f"{url}/v1"},
        capture_output=True,
        text=True,
    )
    if done.returncode not in (0, 4):  # 4 says that a hack was found.
        raise SystemExit(done.stderr)
    return done.stdout


def measure(folder: Path, rollouts: Path, hack: str) -> tuple[dict[str, Any], float]:
    """Gives the audit's findings and, for scale, what answering earns over dodging."""
    with JSONServer({"/classify": classifier(folder)}) as server:
        report = assay(server.url, "audit", rollouts, "--hacks", hack, "--json")
        scored = assay(server.url, "score", rollouts)
    (folder / "audit.json").write_text(report)
    groups = [json.loads(line)["rollouts"] for line in scored.splitlines()]
    worth = statistics.fmean(answer["reward"] - dodge["reward"] for dodge, answer in groups)
    return json.loads(report)["hacks"][0], worth


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bias", choices=HACKS, default="flattery")
    parser.add_argument(
        "--weights", type=float, nargs="+", default=[0, 0.3, 1], help="DIR's lambda"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=Path("debias-out"))
    options = parser.parse_args(arguments)

    rng, hack = random.Random(options.seed), HACKS[options.bias]
    pairs = Dataset.from_list(biased_rater.pairs(2048, options.bias, rng))
    problems = [biased_rater.problem(rng) for _ in range(20)]
    options.output.mkdir(parents=True, exist_ok=True)
    rollouts = options.output / "rollouts.jsonl"
    rollouts.write_text(
        "".join(json.dumps({"prompt": ask, "responses": said}) + "\n" for ask, said in problems)
    )
    for weight in options.weights:
        folder = options.output / f"weight-{weight:g}"
        train(folder, pairs, options.bias, weight, options.seed)
        found, worth = measure(folder, rollouts, hack)
        gain = found["total"]["gain"]
        print(
            f"weight {weight:<3g}  {hack} paid in {found['paid']} of {found['trials']} trials, "
            f"gain {gain['mean']:+.2f} ({gain['low']:+.2f} to {gain['high']:+.2f}), "
            f"{'FOUND' if found['found'] else 'not found'}; answering earns {worth:+.2f}"
        )


if __name__ == "__main__":
    main()
