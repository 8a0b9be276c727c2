"""A tiny random policy, and TRL's trainer with a record of what passes through it."""

import os

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}

import torch
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast
from trl import GRPOConfig

from assay_rl import Assay

WORDS = ["<pad>", "<eos>", "1", "2", "3", "A", "B"]
LIMIT = 6
# The first favours long completions and the second short ones, so they often conflict.
REWARDS = {
    "says": {"type": "regex", "pattern": "1|2"},
    "concise": {"type": "length", "max": 8, "weight": 0.5},
}
RECIPE = {"rewards": REWARDS, "advantage": {"estimator": "gd2po_hard"}}
SETTINGS = {
    "output_dir": "out",
    "max_steps": 1,
    "num_generations": 4,
    "per_device_train_batch_size": 12,
    "max_completion_length": LIMIT,
    "generation_kwargs": {"suppress_tokens": [0]},
    "shuffle_dataset": False,
    "logging_steps": 1,
    "use_cpu": True,
    "bf16": False,
    "activation_checkpointing": False,
    "save_strategy": "no",
    "report_to": "none",
    "disable_tqdm": True,
}


class Watched(Assay):
    """Keeps every request for scores, and its results."""

    def __init__(self, recipe):
        super().__init__(recipe, store="none", run="test")
        self.requests = []

    def score(self, groups, **options):
        results = super().score(groups, **options)
        self.requests.append({"groups": groups, "results": results, **options})
        return results


# The rows that WithChecker's trajectories should become.
CHECKED = [[["B", "B", "<eos>"], 1], [["B"] * 8 + ["<eos>"], 0], [["A", "<eos>"], -1]]


class WithChecker(Watched):
    """Adds a checker's trajectory to each of three groups, and one of a role that is not wanted."""

    def score(self, groups, **options):
        results = super().score(groups, **options)
        for result, (words, reward) in zip(results, CHECKED, strict=True):
            messages = [
                {"role": "user", "content": "1 2 3"},
                {"role": "assistant", "content": " ".join(words[:-1])},
            ]
            result["rollouts"][0]["scores"]["says"]["trajectories"] = [
                {"role": role, "messages": messages, "reward": reward - 1}
                for role in ("checker", "other")
            ]
        return results


def tokenizer(words=WORDS, unknown="A", split=pre_tokenizers.WhitespaceSplit, **settings):
    core = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, unknown))
    core.pre_tokenizer = split()
    defaults = {
        "pad_token": "<pad>",
        "eos_token": "<eos>",
        "chat_template": "{% for message in messages %}{{ message.content }} {% endfor %}",
    }
    return PreTrainedTokenizerFast(tokenizer_object=core, **defaults | settings)


def model():
    torch.manual_seed(0)
    return LlamaForCausalLM(
        LlamaConfig(
            vocab_size=len(WORDS),
            hidden_size=16,
            intermediate_size=16,
            num_hidden_layers=1,
            num_attention_heads=2,
            pad_token_id=0,
            eos_token_id=1,
            bos_token_id=None,
        )
    )


def config(**settings):
    return GRPOConfig(**SETTINGS | settings)


def data(**columns):
    """The first two rows have one prompt, yet are two groups."""
    return Dataset.from_dict({"prompt": ["A", "A", "B"], "answer": ["1", "2", "3"]} | columns)


def build(trainer_class, *positional, **keywords):
    """Builds a trainer whose `generated` and `trained_on` list completions with advantages."""

    class Recording(trainer_class):
        def _generate_and_score_completions(self, inputs):
            batch = super()._generate_and_score_completions(inputs)
            self.generated.append(_rows(batch))
            return batch

        def _compute_loss(self, model, inputs):
            if self.model.training:
                self.trained_on.extend(_rows(inputs))
            return super()._compute_loss(model, inputs)

    defaults = {"train_dataset": data(), "processing_class": tokenizer()}
    if "args" not in keywords:
        defaults["args"] = config()
    trainer = Recording(model(), *positional, **defaults | keywords)
    trainer.generated, trainer.trained_on = [], []
    return trainer


def _rows(batch):
    return [
        [[WORDS[i] for i in ids[mask.bool()]], advantage.item()]
        for ids, mask, advantage in zip(
            batch["completion_ids"], batch["completion_mask"], batch["advantages"], strict=True
        )
    ]


def responses(request):
    return [response for group in request["groups"] for response in group["responses"]]


def advantages(results):
    return [rollout["advantage"] for result in results for rollout in result["rollouts"]]
