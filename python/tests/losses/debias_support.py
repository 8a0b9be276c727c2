"""A tiny reward model and its pairs. Run as a script, it is one of two processes that train it."""

import os
import random

import trl_support  # First, as it turns off telemetry.

# isort: split
import torch
from datasets import Dataset
from transformers import AutoModelForSequenceClassification, LlamaConfig
from trl import RewardConfig

from assay_rl.trainers.trl_reward import DebiasedRewardTrainer

SETTINGS = {
    "output_dir": "out",
    "max_steps": 4,
    "per_device_train_batch_size": 8,
    "per_device_eval_batch_size": 8,
    # Adam and clipping would hide a gradient of the wrong size.
    "optim": "sgd",
    "max_grad_norm": 0,
    "learning_rate": 0.05,
    "logging_steps": 1,
    "pad_to_multiple_of": None,
    "use_cpu": True,
    "bf16": False,
    "save_strategy": "no",
    "report_to": "none",
    "disable_tqdm": True,
}


def model(kind=LlamaConfig):
    torch.manual_seed(0)
    config = kind(
        vocab_size=len(trl_support.WORDS),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        pad_token_id=0,
        eos_token_id=1,
        bos_token_id=None,
        num_labels=1,
        initializer_range=0.2,
    )
    return AutoModelForSequenceClassification.from_config(config)


def data(count=32):
    rng = random.Random(0)

    def reply():
        return " ".join(rng.choices("123AB", k=rng.randint(1, 6))) + " "

    rows = [{"prompt": "A B ", "chosen": reply(), "rejected": reply()} for _ in range(count)]
    return Dataset.from_list(rows)


def build(settings=(), trainer=DebiasedRewardTrainer, **keywords):
    defaults = {"model": model(), "train_dataset": data(), "eval_dataset": data(16)}
    defaults["processing_class"] = trl_support.tokenizer()
    if trainer is DebiasedRewardTrainer:
        defaults |= {"bias": "length", "probe": {"hidden": 16, "lr": 0.01}}
    return trainer(args=RewardConfig(**SETTINGS | dict(settings)), **defaults | keywords)


def weights(module):
    return torch.cat([each.detach().flatten() for each in module.parameters()])


def outcome(processes, resume=None):
    """Trains on batches of eight pairs in all, two batches to a step."""
    settings = {
        "per_device_train_batch_size": 8 // processes,
        "per_device_eval_batch_size": 8 // processes,
        "gradient_accumulation_steps": 2,
        "save_strategy": "steps",
        "save_steps": 1,
    }
    if processes > 1:
        settings |= {"ddp_backend": "gloo", "ddp_timeout": 120}
    trainer = build(settings)
    trainer.train(resume_from_checkpoint=resume)
    trainer.evaluate()
    logs = [
        {key: value for key, value in log.items() if "debias/" in key or key == "loss"}
        for log in trainer.state.log_history
    ]
    return {"model": weights(trainer.model), "probe": weights(trainer._probe), "logs": logs}


if __name__ == "__main__":
    torch.save([outcome(2), outcome(2, "out/checkpoint-1")], f"rank{os.environ['RANK']}.pt")
