"""Trains ResRank on what `assay search` writes, and serves it to `assay search`."""

import argparse
import contextlib
import math
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer, TrainingArguments, set_seed

from assay_rl._serving import JSONServer
from assay_rl.nn.resrank import (
    Ranker,
    ResRankModel,
    ResRankProcessor,
    ResRankTrainer,
    read_pairs,
    read_run,
)
from assay_rl.nn.resrank._model import POOLINGS
from assay_rl.nn.resrank._routes import routes

_PROGRAM = "python -m assay_rl.nn.resrank"
_MAX_BODY = 64 << 20  # assay sends up to 32 KiB of each of up to 1,000 passages.


def train(options: argparse.Namespace) -> None:
    stages = {}
    if options.run:
        stages[1] = read_run(options.run, corpus=options.corpus, queries=options.queries)
    if options.pairs:
        stages[2] = read_pairs(options.pairs)
    names, output = (options.encoder, options.reranker), options.output.resolve()
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{output.name}-", dir=output.parent) as scratch:
        set_seed(options.seed)
        processor = ResRankProcessor(*map(AutoTokenizer.from_pretrained, names))
        parts = (AutoModel.from_pretrained(name, dtype=torch.float32) for name in names)
        model = ResRankModel.from_parts(*parts, pooling=options.pooling)
        arguments = TrainingArguments(
            str(Path(scratch, "model")),
            per_device_train_batch_size=options.batch_size,
            num_train_epochs=options.epochs,
            learning_rate=options.learning_rate,
            seed=options.seed,
            logging_steps=0.1,
            logging_nan_inf_filter=False,
            save_strategy="no",
            dataloader_pin_memory=False,
        )
        for stage, lists in stages.items():
            print(f"Stage {stage}: {len(lists)} lists", flush=True)
            trainer = ResRankTrainer(
                model, arguments, processing_class=processor, train_dataset=lists
            )
            if not math.isfinite(trainer.train().training_loss):
                raise ValueError(f"stage {stage} diverged: try a lower --learning-rate")
        trainer.save_model()
        Path(arguments.output_dir).rename(output)
    print(f"Saved. Next: {_PROGRAM} serve {options.output}")


def serve(options: argparse.Namespace) -> None:
    ranker = Ranker.from_pretrained(options.folder)
    if torch.accelerator.is_available():
        ranker.model.to(torch.accelerator.current_accelerator())
    server = JSONServer(routes(ranker), port=options.port, max_body=_MAX_BODY)
    print(f"{server.url}/v1", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(_PROGRAM, description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str, example: str) -> argparse.ArgumentParser:
        epilog = f"Example: {_PROGRAM} {name} {example}"
        return commands.add_parser(name, help=purpose, description=purpose, epilog=epilog)

    add = command(
        "train",
        "Train an encoder and a reranker together: on a run, and then on pairs.",
        "--encoder sentence-transformers/all-MiniLM-L6-v2 "
        "--reranker HuggingFaceTB/SmolLM2-135M-Instruct --pairs pairs.jsonl -o resrank",
    ).add_argument
    add("--encoder", required=True, help="an embedding model's name or folder")
    add("--reranker", required=True, help="a causal language model's name or folder")
    add("--pooling", choices=POOLINGS, default="mean", help="the encoder's (default: mean)")
    add("--run", help="stage 1: what assay search eval -o wrote")
    add("--corpus", help="the run's passages, as JSON Lines")
    add("--queries", help="the run's queries, as JSON Lines")
    add("--pairs", help="stage 2: what assay search pairs wrote")
    add("--epochs", type=float, default=1.0, help="of each stage (default: 1)")
    add("--batch-size", type=int, default=4, help="lists in a step (default: 4)")
    add("--learning-rate", type=float, default=2e-5, help="(default: 2e-5)")
    add("--seed", type=int, default=0, help="(default: 0)")
    add("-o", "--output", type=Path, required=True, help="a new folder for the model")

    add = command(
        "serve", "Answer /v1/rerank and /v1/embeddings on loopback.", "resrank --port 8001"
    ).add_argument
    add("folder", help="a saved model and its processor")
    add("--port", type=int, default=8001, help="0 takes a free one (default: 8001)")
    return parser


def _misuse(options: argparse.Namespace) -> str | None:
    if not options.run and not options.pairs:
        return "give --run, --pairs or both"
    if not bool(options.run) == bool(options.corpus) == bool(options.queries):
        return "--run, --corpus and --queries go together"
    if not all(
        0 < n < math.inf for n in (options.epochs, options.batch_size, options.learning_rate)
    ):
        return "--epochs, --batch-size and --learning-rate must be above 0"
    if os.path.lexists(options.output):
        return f"{options.output} exists: name a new folder"
    return None


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.command == "train" and (misuse := _misuse(options)):
        parser.error(misuse)
    try:
        {"train": train, "serve": serve}[options.command](options)
    except (OSError, ValueError) as error:
        parser.exit(1, f"resrank: {error}\n")


if __name__ == "__main__":
    main()
