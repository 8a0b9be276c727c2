"""Trains one tiny model in both roles of search self-play, with TRL.

Each round updates the proposer, and then the solver on the questions that were accepted.
"""

import random
import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import torch
import towns
from assay_rl import Assay, Result
from assay_rl.trainers.trl import AssayGRPOTrainer
from datasets import Dataset
from trl import GRPOConfig

TURNS = 6
SOLVERS = 5
GROUP = 64


@dataclass
class Episode:
    """A rollout's tokens, which of them the policy wrote, and the environment's own record."""

    words: list[str] = field(default_factory=list)
    own: list[int] = field(default_factory=list)
    searches: list[dict[str, str]] = field(default_factory=list)

    def add(self, word: str, *, own: bool) -> None:
        self.words.append(word)
        self.own.append(int(own))

    def question(self) -> str | None:
        found = re.search("<question>(.*?)</question>", "".join(self.words))
        return found[1] if found else None


def ids(words: list[str]) -> list[int]:
    return [towns.WORDS.index(word) for word in words]


@torch.no_grad()  # type: ignore[untyped-decorator, unused-ignore]
def play(model: Any, prompt: str, final: str) -> Episode:
    """Has the policy act until it writes its role's final tag."""
    episode = Episode()
    for _ in range(TURNS):
        logits = model(torch.tensor([ids([prompt, *episode.words])])).logits
        chances = logits[0, -1, : len(towns.ACTIONS)].softmax(0)
        action = towns.ACTIONS[int(torch.multinomial(chances, 1))]
        episode.add(action, own=True)
        if action in towns.RESULTS:
            episode.add("<information>…</information>", own=False)
            query = re.sub("</?search>", "", action)
            episode.searches.append({"query": query, "result": towns.RESULTS[action]})
        elif action.startswith(final):
            break
    episode.add("<eos>", own=False)
    return episode


def outputs(prompts: list[str], episodes: list[Episode]) -> dict[str, Any]:
    """Gives what TRL wants of a `rollout_func`. Further keys reach assay as columns."""
    return {
        "prompt_ids": [ids([prompt]) for prompt in prompts],
        "completion_ids": [ids(episode.words) for episode in episodes],
        "env_mask": [episode.own for episode in episodes],
        "logprobs": None,
        "searches": [episode.searches for episode in episodes],
    }


def solve(prompts: list[str], trainer: Any) -> dict[str, Any]:
    return outputs(prompts, [play(trainer.model, prompt, "<answer>") for prompt in prompts])


def propose(prompts: list[str], trainer: Any) -> dict[str, Any]:
    episodes = [play(trainer.model, prompt, "<question>") for prompt in prompts]
    bundles = ["\n".join(search["result"] for search in e.searches) for e in episodes]
    solutions = [
        ["".join(play(trainer.model, question, "<answer>").words) for _ in range(SOLVERS)]
        if (question := episode.question()) and episode.searches
        else []
        for episode in episodes
    ]
    noise = [random.sample(bundles, 4) for _ in episodes]
    return outputs(prompts, episodes) | {"solutions": solutions, "noise": noise}


class Pool(Assay):
    """A client that keeps each accepted question, with its answer."""

    def __init__(self, recipe: dict[str, Any]) -> None:
        super().__init__(recipe, store="none")
        self.questions: dict[str, str] = {}

    def score(self, groups: Iterable[Any], **options: Any) -> list[Result]:
        groups = list(groups)
        results = super().score(groups, **options)
        for group, result in zip(groups, results, strict=True):
            for rollout in result["rollouts"]:
                score = rollout["scores"].get("proposer")
                if score and (evidence := score.get("evidence", {})).get("accepted"):
                    self.questions[evidence["extracted"]] = group["reference"]
        return results


def train(model: Any, pool: Pool, rounds: int) -> list[dict[str, float]]:
    """Returns what was logged by each update."""
    optimiser = torch.optim.AdamW(model.parameters(), lr=5e-3)
    history: list[dict[str, float]] = []

    def update(role: str, answers: dict[str, str], rollout_func: Any) -> None:
        rows = [{"role": role, "prompt": prompt, "answer": a} for prompt, a in answers.items()]
        config = GRPOConfig(
            output_dir=".assay/trl",
            max_steps=1,
            logging_steps=1,
            lr_scheduler_type="constant",
            num_generations=GROUP,
            per_device_train_batch_size=GROUP * len(rows),
            seed=len(history),
            use_cpu=True,
            bf16=False,
            activation_checkpointing=False,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = AssayGRPOTrainer(
            model,
            pool,
            args=config,
            train_dataset=Dataset.from_list(rows),
            processing_class=towns.tokenizer(),
            rollout_func=rollout_func,
            optimizers=(optimiser, None),
        )
        trainer.train()
        history.append(trainer.state.log_history[0])

    for _ in range(rounds):
        update("proposer", {answer: answer for answer in towns.ANSWERS}, propose)
        if pool.questions:
            update("solver", pool.questions, solve)
    return history


def recipe(reader: str) -> dict[str, Any]:
    return {
        "models": {"reader": {"url": reader, "model": "scripted", "concurrency": 4}},
        "rewards": {
            "proposer": {"type": "search_proposer", "when": 'role == "proposer"'},
            "solver": {"type": "search_solver", "when": 'role == "solver"'},
        },
        "advantage": {"estimator": "grpo"},
    }


def main() -> None:
    torch.set_num_threads(1)
    with towns.reader() as url, closing(Pool(recipe(url))) as pool:
        history = train(towns.model(), pool, rounds=8)
    for key in ("assay/proposer/mean", "assay/solver/mean"):
        print(f"{key}:", *(f"{entry[key]:.2f}" for entry in history if key in entry))


if __name__ == "__main__":
    main()
