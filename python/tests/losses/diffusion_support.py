"""A tiny BERT in DiffusionTrainer. As a script, one of two processes: it writes rankN.pt."""

import os

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}

import random
from unittest import mock

import torch
from transformers import BertConfig, BertForMaskedLM, TrainingArguments

from assay_rl.losses import MaskedDiffusion, _diffusion_rates
from assay_rl.trainers.diffusion import DiffusionTrainer

MASK, BAR, DELIMITER = 1, 2, 3
METHODS = {
    "ppots": True,
    "mirror": True,
    "strats": True,
    "isad_tokens": [DELIMITER],
    "syrm_tokens": [BAR],
    "ema": True,
}


class QuickProbe(MaskedDiffusion):
    def probe(self, *args, **kwargs):
        with mock.patch.object(_diffusion_rates, "_STARTS", 2):
            return super().probe(*args, **kwargs, grid=8, masks=2)


def rows(count=20):
    """Rows of several lengths. In batches of 8, an epoch ends with a batch of 4."""
    draw = random.Random(0)
    for _ in range(count):
        word = draw.randrange(4, 8)
        answer = [word] * draw.randint(1, 5) + [DELIMITER, word]
        yield {"input_ids": [word, BAR, *answer], "labels": [-100, -100, *answer]}


def pad(batch):
    def padded(lists, value):
        return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, lists)), True, value)

    tokens = padded([row["input_ids"] for row in batch], 0)
    labels = padded([row["labels"] for row in batch], -100)
    return {"input_ids": tokens, "labels": labels, "attention_mask": (tokens > 0).long()}


def bert():
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=8,
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=16,
        hidden_dropout_prob=0,
        attention_probs_dropout_prob=0,
    )
    return BertForMaskedLM(config).double()


def build(methods, size=8, accumulate=1, *, trainer=None, **settings):
    """Plain SGD with no clipping, as Adam or a clip would hide a gradient's wrong scale."""
    defaults = {
        "output_dir": "out",
        "max_steps": 5,
        "per_device_train_batch_size": size,
        "per_device_eval_batch_size": size,
        "gradient_accumulation_steps": accumulate,
        "optim": "sgd",
        "learning_rate": 0.1,
        "max_grad_norm": 0,
        "logging_steps": 1,
        "save_strategy": "no",
        "use_cpu": True,
        "report_to": "none",
        "disable_tqdm": True,
    }
    parts = {"model": bert(), "train_dataset": list(rows()), "data_collator": pad} | (trainer or {})
    args = TrainingArguments(**defaults | settings)
    return DiffusionTrainer(args=args, diffusion=QuickProbe(MASK, **methods), **parts)


def outcome(trainer, **keywords):
    trainer.train(**keywords)
    state = trainer.diffusion.state_dict()
    return {
        "weights": torch.nn.utils.parameters_to_vector(trainer.model.parameters()).detach(),
        "losses": [log["loss"] for log in trainer.state.log_history if "loss" in log],
        "density": state["density"] or [],
        "baselines": state["baselines"],
        "eval": trainer.evaluate(list(rows(16)))["eval_loss"],
    }


if __name__ == "__main__":
    shared = {"ddp_backend": "gloo", "ddp_timeout": 120, "save_strategy": "steps", "save_steps": 2}
    whole = outcome(build(METHODS, 2, 2, **shared))
    resumed = build(METHODS, 2, 2, output_dir="again", **shared)
    seen = [whole, outcome(resumed, resume_from_checkpoint="out/checkpoint-2")]
    torch.save(seen, f"rank{os.environ['RANK']}.pt")
