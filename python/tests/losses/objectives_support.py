"""Runs AssayGRPOTrainer on fixed completions, so that runs of any layout can be compared."""

import trl_support as support  # isort: skip

import torch
from datasets import Dataset
from traces_support import NO, YES, model, recipe, tokenizer, trace

from assay_rl import Assay
from assay_rl.losses import CLIPO, ETR, ConSPO, Stepwise
from assay_rl.trainers.trl import AssayGRPOTrainer

# Three groups of four, of which the right label is 1. On two processes the second is split.
TEXTS = [
    *(trace(1, YES), trace(1, NO, 2), trace(0, YES, 1), "q1"),
    *(trace(0, NO), trace(1, YES, 3), trace(1, NO), trace(1, YES, 1)),
    *(trace(0, YES, 1), trace(0, NO), "é", trace(0, NO, 2)),
]
EXPERTS = [{"prompt": "qrs"[i % 3], "completion": trace(1, YES, i % 5)} for i in range(12)]
OBJECTIVES = {
    "etr": (ETR(), {"clip": "signed"}),
    "conspo": (ConSPO(temperature=0.5, ramp=0), {"pass_reward": "trace", "pass_threshold": 0.5}),
    "clipo": (CLIPO(width=8, temperature=0.5, learning_rate=0.1), {"pass_reward": "trace"}),
    "stepwise": (Stepwise(experts=EXPERTS), {"span_reward": "trace"}),
}


def data(checkpoint=True):
    reference = {"label": 1, "checkpoints": ["yes"]} if checkpoint else 1
    return Dataset.from_list([{"prompt": prompt, "reference": reference} for prompt in "qrs"])


def config(**settings):
    """Plain gradient descent, so that the change in the weights is the gradient times the rate."""
    plain = {"optim": "sgd", "learning_rate": 0.2, "lr_scheduler_type": "constant"}
    return support.config(**plain | {"max_grad_norm": 0, "max_completion_length": 12} | settings)


def build(scorer, args=None, trainer_class=AssayGRPOTrainer, **keywords):
    class Scripted(trainer_class):
        def _generate_single_turn(self, prompt_ids, *_):
            first = self.accelerator.process_index * len(prompt_ids)
            texts = TEXTS[first : first + len(prompt_ids)]
            ids = [[*self._tokenizer.encode(text), 1] for text in texts]
            return ids, *[None] * (2 if "sampling_mask" in _GENERATE_NAMES else 1)

    defaults = {"train_dataset": data(), "processing_class": tokenizer(), "args": args or config()}
    return Scripted(model(), scorer, **defaults | keywords)


# Newer versions of TRL return one more value from generation.
_GENERATE_NAMES = AssayGRPOTrainer._generate.__code__.co_varnames


def weights(module):
    return torch.cat([each.detach().flatten() for each in module.parameters()])


def train(name, resume=None, **settings):
    """Trains under one of OBJECTIVES, and evaluates between the steps."""
    objective, advantage = OBJECTIVES[name]
    defaults = {"max_steps": 4, "num_iterations": 2, "eval_strategy": "steps", "eval_steps": 1}
    defaults["per_device_eval_batch_size"] = 6 if "ddp_backend" in settings else 12
    with Assay(recipe(**advantage), store="none") as assay:
        args = config(**defaults | settings)
        trainer = build(assay, args, objective=objective, eval_dataset=data())
        trainer.train(resume_from_checkpoint=resume)
    return trainer


if __name__ == "__main__":  # One of two processes.
    import os

    layout = {"per_device_train_batch_size": 3, "gradient_accumulation_steps": 2}
    trained = {
        name: weights(train(name, ddp_backend="gloo", ddp_timeout=120, **layout).model)
        for name in OBJECTIVES
    }
    torch.save(trained, f"rank{os.environ['RANK']}.pt")
