"""Trains QGS on an interaction log, saves it, loads it, and ranks results for a new query."""

import argparse
import zlib

import torch
from assay_rl.nn.qgs import Collator, QGSConfig, QGSModel, Ranker, Result, gauc, read_log
from transformers import Trainer, TrainingArguments, set_seed

WIDTH = 32


def embed(texts: list[str]) -> torch.Tensor:
    """Sums a fixed random vector for each word. On real text, use a sentence encoder."""
    vectors = torch.zeros(len(texts), WIDTH)
    for vector, text in zip(vectors, texts, strict=True):
        for word in text.casefold().split():
            generator = torch.Generator().manual_seed(zlib.crc32(word.encode()))
            vector += torch.randn(WIDTH, generator=generator)
    return vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", help="JSON Lines, one search a line")
    parser.add_argument("output", help="the folder for the model")
    options = parser.parse_args()
    try:
        log = read_log(options.log)
        earlier, later = log.split(held_out=0.2)
    except (OSError, ValueError) as error:
        raise SystemExit(error) from None

    set_seed(0)
    config = QGSConfig(embedding_size=WIDTH, hidden_size=32, feature_groups=log.feature_groups)
    users = [window.user for window in later]
    trainer = Trainer(
        QGSModel(config),
        TrainingArguments(
            options.output,
            max_steps=120,
            learning_rate=5e-3,
            save_strategy="no",
            disable_tqdm=True,
            dataloader_pin_memory=False,
        ),
        data_collator=Collator(config, embed),
        train_dataset=earlier,
        compute_metrics=lambda seen: {"gauc": gauc(seen.predictions, seen.label_ids, users)},
    )
    before = trainer.predict(later).metrics["test_gauc"]
    trainer.train()
    after = trainer.predict(later).metrics["test_gauc"]
    print(f"GAUC on later searches: {before:.2f} before training, {after:.2f} after")
    trainer.save_model()

    ranker = Ranker(QGSModel.from_pretrained(options.output), embed)
    features = {name: [3.0] * size for name, size in log.feature_groups.items()}
    results = [Result(f"{colour} hat", features) for colour in ("red", "green", "blue")]
    for user in list(log.users)[:2]:
        ranked = ranker.rank("hat", results, ranker.remember(log.users[user]))
        print(f"{user!r}:", ", ".join(f"{each.item} {chance:.2f}" for each, chance in ranked))


if __name__ == "__main__":
    main()
