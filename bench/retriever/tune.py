"""Tune a sentence-transformers model on the output of `assay search pairs`.

    python bench/retriever/tune.py pairs.jsonl tuned

The loss, learning rate, warm-up and decay are those of Multi-CPR's dense baseline: cross-entropy
over 20 times the cosine. Each row's hard negatives join the other passages of its batch.
"""

import argparse
import tempfile

from datasets import Dataset
from sentence_transformers import (
    SentenceTransformer,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
)
from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss


def tune(args: argparse.Namespace, scratch: str) -> None:
    model = SentenceTransformer(args.model)
    full_length, model.max_seq_length = model.max_seq_length, args.tokens
    SentenceTransformerTrainer(
        model=model,
        train_dataset=Dataset.from_json(args.pairs, cache_dir=scratch),
        loss=MultipleNegativesRankingLoss(model, scale=20),
        args=SentenceTransformerTrainingArguments(
            output_dir=scratch,
            num_train_epochs=args.epochs,
            per_device_train_batch_size=args.batch,
            # A query has a row for each of its passages, and none may be another's negative.
            batch_sampler="no_duplicates",
            learning_rate=2e-5,
            warmup_steps=0.1,
            weight_decay=0.01,
            seed=args.seed,
            logging_strategy="epoch",
            save_strategy="no",
            report_to="none",
        ),
    ).train()
    model.max_seq_length = full_length
    model.save(args.out, create_model_card=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Tune an embedding model on exported pairs.")
    parser.add_argument("pairs", help="what `assay search pairs` wrote")
    parser.add_argument("out", help="the folder for the tuned model")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--epochs", type=float, default=3)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--tokens", type=int, default=128, help="of each text, in training")
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory() as folder:
        tune(parser.parse_args(), folder)
