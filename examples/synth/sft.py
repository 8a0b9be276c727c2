"""Fine-tunes a model on exported trajectories: the short ones, and then the long.

    python sft.py MODEL sft/ tuned/

The model's chat template must mark the assistant's turns with {% generation %},
or be one that TRL can add the marks to.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer


def train(model: Any, tokenizer: Any, folder: str | Path, **settings: Any) -> list[SFTTrainer]:
    """Returns the trainer of each bucket that has rows."""
    trainers = []
    for bucket in ("short", "long"):
        with (Path(folder) / f"{bucket}.jsonl").open(encoding="utf-8") as file:
            rows = [json.loads(line) for line in file]
        if not rows:
            continue
        trainer = SFTTrainer(
            model=model,
            processing_class=tokenizer,
            # Each tool has arguments of its own, which one table's schema would pad with nulls.
            train_dataset=Dataset.from_list(rows, on_mixed_types="use_json"),
            args=SFTConfig(assistant_only_loss=True, max_length=None, **settings),
        )
        trainer.train()
        trainers.append(trainer)
    return trainers


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("folder", help="what assay tasks export wrote")
    parser.add_argument("output")
    args = parser.parse_args()
    done = train(
        AutoModelForCausalLM.from_pretrained(args.model),
        AutoTokenizer.from_pretrained(args.model),
        args.folder,
        output_dir=args.output,
    )
    if not done:
        parser.error(f"{args.folder} holds no trajectories")
    done[-1].save_model()
