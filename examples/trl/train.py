"""Trains a tiny model with TRL to be right and to be brief, on assay's advantages."""

from pathlib import Path

import torch
import toy
from assay_rl import Assay
from assay_rl.trainers.trl import AssayGRPOTrainer
from transformers import PreTrainedModel
from trl import GRPOConfig

RECIPE = Path(__file__).with_name("recipe.yaml")


def train(model: PreTrainedModel, assay: Assay, seed: int) -> list[dict[str, float]]:
    """Returns what was logged, every ten steps."""
    config = GRPOConfig(
        output_dir=".assay/trl",
        max_steps=200,
        learning_rate=3e-4,
        num_generations=8,
        per_device_train_batch_size=64,
        max_completion_length=12,
        seed=seed,
        use_cpu=True,
        bf16=False,
        activation_checkpointing=False,
        save_strategy="no",
        report_to="none",
    )
    trainer = AssayGRPOTrainer(
        model,
        assay,
        args=config,
        train_dataset=toy.problems(4096, seed),
        processing_class=toy.tokenizer(),
    )
    trainer.train()
    return [entry for entry in trainer.state.log_history if "reward" in entry]


def main() -> None:
    torch.set_num_threads(1)  # For so small a model, more threads only wait for each other.
    with Assay(RECIPE, run="sums") as assay:
        history = train(toy.pretrained(seed=0), assay, seed=0)
    for key in ("reward", "assay/correct/mean", "assay/concise/mean"):
        print(f"{key}: {history[0][key]:.2f} -> {history[-1][key]:.2f}")


if __name__ == "__main__":
    main()
