"""Runs both stages of next-query training with TRL, for a few steps on a tiny random model.

The model has one token for each whole block that it can write, so that chance keeps to the form.
For a real run, replace `tokenizer`, `untrained` and `dialogues`.
"""

import random
from pathlib import Path
from typing import Any, Literal

import tokenizers
import torch
from assay_rl import Assay
from assay_rl.trainers.trl_next_query import NextQueryTrainer
from datasets import Dataset
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast
from trl import GRPOConfig

RECIPE = Path(__file__).with_name("recipe.yaml")
TOPICS = ["trains", "bread", "taxes"]
WORDS = [
    *["<pad>", "<eos>", "word", *TOPICS],
    *(f"<memory>{topic}</memory>" for topic in TOPICS),
    *(f"<prediction>{topic}-again?</prediction>" for topic in TOPICS),
]
# The first stage learns what to predict, and the second what to keep.
STAGES = {
    "full": {"learning_rate": 1e-3, "beta": 0.001},
    "memory": {"learning_rate": 5e-4, "beta": 0.0},
}


def tokenizer() -> PreTrainedTokenizerFast:
    vocabulary = {word: i for i, word in enumerate(WORDS)}
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "word"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token="<pad>",
        eos_token="<eos>",
        chat_template="{% for message in messages %}{{ message.content }} {% endfor %}",
    )


def untrained(folder: str) -> str:
    """Saves a model with random weights, and returns its folder."""
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=len(WORDS),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        pad_token_id=0,
        eos_token_id=1,
        bos_token_id=None,
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    return folder


def dialogues(count: int) -> Dataset:
    """Returns dialogues of one to three turns, whose next query returns to the first."""
    rng, rows = random.Random(0), []
    for row in range(count):
        topics = rng.sample(TOPICS, 3 - row % 3)
        messages = [
            {"role": role, "content": text}
            for i, topic in enumerate(topics)
            for role, text in (("user", topic), ("assistant", "Here it is." if i else "No idea."))
        ]
        rows.append({"prompt": messages, "reference": f"{topics[0]}-again?"})
    return Dataset.from_list(rows)


def stage(
    history: Literal["full", "memory"], model: str, assay: Assay, **options: Any
) -> NextQueryTrainer:
    """Returns the trainer of a stage, which starts from the model in a folder."""
    config = GRPOConfig(
        output_dir=f".assay/next-query/{history}",
        max_steps=3,
        num_generations=8,
        per_device_train_batch_size=8,
        gradient_accumulation_steps=2,
        max_completion_length=4,
        generation_kwargs={"suppress_tokens": [0]},
        shuffle_dataset=False,
        logging_steps=1,
        use_cpu=True,
        bf16=False,
        activation_checkpointing=False,
        save_strategy="no",
        report_to="none",
        **STAGES[history],
    )
    return NextQueryTrainer(
        model,
        assay,
        history=history,
        args=config,
        train_dataset=dialogues(48),
        processing_class=tokenizer(),
        **options,
    )


def main() -> None:
    torch.set_num_threads(1)  # For so small a model, more threads only wait for each other.
    model = untrained(".assay/next-query/start")
    for history in ("full", "memory"):
        with Assay(RECIPE, run=f"next-query-{history}") as assay:
            trainer = stage(history, model, assay)
            trainer.train()
        trainer.save_model()
        model = trainer.args.output_dir
    print(f"The model is in {model}")


if __name__ == "__main__":
    main()
