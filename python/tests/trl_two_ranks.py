"""One of two processes that test_trl_ranks.py starts. It writes what it saw to rankN.json.

The scenarios share the processes, as importing TRL takes longer than any of them. That the
later ones run at all shows that no failure left the ranks out of step.
"""

import json
import os
from pathlib import Path

import trl_support as support
from trl import GRPOTrainer

from assay_rl import Assay, AssayError
from assay_rl.trainers.trl import AssayGRPOTrainer, reward_functions

RANK = int(os.environ["RANK"])


def config(**settings):
    """Six rows a rank, in groups of four: the second group is split."""
    defaults = {"per_device_train_batch_size": 6, "ddp_backend": "gloo", "ddp_timeout": 120}
    return support.config(**defaults | settings)


def report(trainer, assay):
    return {
        "generated": trainer.generated,
        "trained_on": trainer.trained_on,
        "history": trainer.state.log_history,
        "requests": assay.requests,
        "started_server": assay._session._server is not None,
    }


def subclass():
    args = config(
        max_steps=2,
        per_device_train_batch_size=3,
        gradient_accumulation_steps=2,
        num_generations_eval=2,
        per_device_eval_batch_size=3,
    )
    with support.Watched(support.RECIPE) as assay:
        trainer = support.build(AssayGRPOTrainer, assay, args=args, eval_dataset=support.data())
        trainer.train()
        trainer.evaluate()
        return report(trainer, assay)


def functions():
    rewards = {
        "says": support.REWARDS["says"],
        "relative": {"type": "length", "shape": "relative", "needs": ["says"]},
    }
    with support.Watched({"rewards": rewards}) as assay:
        args = config()
        trainer = support.build(GRPOTrainer, reward_functions(assay, args), args=args)
        trainer.train()
        return report(trainer, assay) | {"table": _table(trainer)}


def roles():
    with support.WithChecker(support.RECIPE) as assay:
        trainer = support.build(AssayGRPOTrainer, assay, args=config(), roles=["checker"])
        trainer.train()
        return report(trainer, assay)


def _table(trainer):
    return {name: list(values) for name, values in trainer._logs["rewards"].items()}


def failure(recipe=support.RECIPE, flags=(), plain=False, **keywords):
    try:
        with Assay(recipe, store="none", serve_flags=flags) as assay:
            args = config()
            if plain:
                trainer = support.build(GRPOTrainer, reward_functions(assay, args), args=args)
            else:
                trainer = support.build(AssayGRPOTrainer, assay, args=args, **keywords)
            trainer.train()
    except AssayError as error:
        return {"message": str(error), "status": error.status}
    return None


def main():
    # Only the third prompt, which only rank 1 holds, has a value that is not JSON.
    binary = support.data(blob=[None, None, b"\xff"])
    seen = {
        "refused request of the functions": failure(flags=["--max-rollouts=4"], plain=True),
        "bad recipe": failure({"rewards": {"x": {"type": "no_such_type"}}}),
        "refused request": failure(flags=["--max-rollouts=4"]),
        "rejected group": failure(flags=["--max-responses=2"]),
        "bad row": failure(train_dataset=binary, columns=["blob"]),
        "subclass": subclass(),
        "functions": functions(),
        "roles": roles(),
    }
    Path(f"rank{RANK}.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    main()
