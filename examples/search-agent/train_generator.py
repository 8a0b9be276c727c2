"""Trains a generator of step rubrics with TRL, on the points from `assay agent branch`."""

import argparse
import json
from pathlib import Path

import torch
from assay_rl import Assay
from assay_rl.trainers.trl import AssayGRPOTrainer
from datasets import Dataset
from trl import GRPOConfig


def read_points(path: Path) -> Dataset:
    """Returns the prompt and the reference of each point that is not held out."""
    with path.open(encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if row["split"] == "train"]
    if not rows:
        raise SystemExit(f"{path} has no point with the split train")
    return Dataset.from_list(
        [{"prompt": row["prompt"], "reference": json.dumps(row["reference"])} for row in rows]
    )


def main(argv: list[str] | None = None) -> AssayGRPOTrainer:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("points", type=Path)
    parser.add_argument("--model", required=True, help="a chat model's name or folder")
    parser.add_argument("--recipe", type=Path, default=Path(__file__).with_name("recipe.yaml"))
    parser.add_argument("--output", default="generator")
    parser.add_argument("--steps", type=int, default=-1, help="without it, two epochs")
    parser.add_argument("--batch", type=int, default=32, help="points in each update")
    parser.add_argument("--max-tokens", type=int, default=512)
    args = parser.parse_args(argv)

    gpu = torch.cuda.is_available()
    config = GRPOConfig(
        output_dir=args.output,
        num_train_epochs=2,
        max_steps=args.steps,
        learning_rate=2e-6,
        beta=0.005,
        num_generations=8,
        per_device_train_batch_size=8,
        gradient_accumulation_steps=args.batch,
        max_completion_length=args.max_tokens,
        use_cpu=not gpu,
        bf16=gpu,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    )
    points = read_points(args.points)
    if len(points) < args.batch:
        parser.error(f"there are only {len(points)} points to train on; lower --batch")
    with Assay(args.recipe, run="generator") as assay:
        trainer = AssayGRPOTrainer(args.model, assay, args=config, train_dataset=points)
        trainer.train()
    trainer.save_model()
    return trainer


if __name__ == "__main__":
    main()
