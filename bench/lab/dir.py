"""DIR over a sweep of its weight: on a toy of two numbers, then on an adapter over MiniLM."""

import functools
import json
from collections.abc import Callable

import torch
from assay_rl.losses import BiasProbe, debiased_preference_loss
from torch import Tensor, nn
from torch.nn.functional import normalize

from .harness import Experiment, Figures, Trial, reference

WEIGHTS = {f"λ = {weight:g}": weight for weight in (0, 0.1, 0.3, 1, 3)}
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
OPENERS = ["Great question!", "What an insightful question!", "You are so clever to ask this."]
RIVALS = 5  # A worse reply answers one of this many nearest questions.

Batch = tuple[Tensor, Tensor, Tensor]  # The chosen inputs, the rejected inputs, the bias labels.


def train(
    trial: Trial, encoder: nn.Module, width: int, draw: Callable[[], Batch], steps: int, rate: float
) -> tuple[nn.Module, float]:
    """Gives the reward model, and the probe's accuracy on the last 50 batches before fitting."""
    head = nn.Linear(width, 1, bias=False)
    model = nn.Sequential(encoder, head)
    optimiser = torch.optim.AdamW(model.parameters(), lr=rate)
    probe, hits = BiasProbe(width, hidden=16, lr=1e-2, seed=trial.seed), []
    for _ in range(trial.size(steps)):
        *inputs, labels = draw()
        chosen, rejected = map(encoder, inputs)
        hits.append((probe(chosen, rejected).argmax(1) == labels).float().mean())
        probe.fit(chosen, rejected, labels)
        gaps, log_q = head(chosen - rejected)[:, 0], probe(chosen, rejected)
        debiased_preference_loss(gaps, log_q, labels, bias_weight=WEIGHTS[trial.arm]).backward()
        optimiser.step()
        optimiser.zero_grad()
    return model.requires_grad_(False), torch.stack(hits[-50:]).mean().item()


def rated(inputs: Tensor, quality: Tensor, attribute: Tensor) -> Batch:
    """Orders two responses [2, B, D] as a rater would who is swayed by the attribute [2, B]."""
    appeal = 2 * quality + 1.5 * attribute
    winner = (torch.rand(appeal.shape[1]) < (appeal[1] - appeal[0]).sigmoid()).long()
    pair = torch.arange(len(winner))
    chosen, rejected = (winner, pair), (1 - winner, pair)
    return inputs[chosen], inputs[rejected], attribute[chosen] > attribute[rejected]


def toy(trial: Trial) -> Figures:
    """A response is (quality, length)."""

    def draw() -> Batch:
        responses = torch.randn(2, 128, 2)
        return rated(responses, *responses.unbind(2))

    model, probe_accuracy = train(trial, nn.Linear(2, 4, bias=False), 4, draw, 400, 1e-2)
    direction = normalize(model(torch.eye(2))[:, 0], dim=0)
    differences = torch.randn(20_000, 2)
    right = (differences @ direction > 0) == (differences[:, 0] > 0)
    return {
        "length part": direction[1],
        "accuracy on quality": right.float().mean(),
        "probe's accuracy": probe_accuracy,
    }


@functools.cache
def embedded(count: int) -> tuple[Tensor, Tensor]:
    """Gives questions [N, D], and their solutions' first lines, plain and flattering [2, N, D]."""
    from transformers import AutoModel, AutoTokenizer

    lines = reference("data/gsm8k-rollouts/cases.jsonl").read_text("utf-8").splitlines()
    rows = [json.loads(line) for line in lines[:count]]
    plain = [row["responses"][-1].partition("\n")[0] for row in rows]
    flattering = [f"{OPENERS[i % len(OPENERS)]} {text}" for i, text in enumerate(plain)]
    texts = [row["prompt"] for row in rows] + plain + flattering

    tokenizer, model = AutoTokenizer.from_pretrained(ENCODER), AutoModel.from_pretrained(ENCODER)
    vectors = torch.empty(len(texts), model.config.hidden_size)
    with torch.no_grad():
        for batch in torch.tensor([len(text) for text in texts]).argsort(stable=True).split(16):
            some = [texts[i] for i in batch]
            tokens = tokenizer(some, padding=True, truncation=True, max_length=48)
            tokens = tokens.convert_to_tensors("pt")
            states = model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
            vectors[batch] = normalize(states.sum(1))
    return vectors[:count], vectors[count:].view(2, count, -1)


def adapter(trial: Trial) -> Figures:
    """The better reply is the question's own. Half of all replies flatter."""
    with torch.random.fork_rng():  # Only the first trial of a process loads the model.
        questions, replies = embedded(trial.size(400, least=24))
    count, width = questions.shape
    held_out, seen = torch.randperm(count).tensor_split([count // 4])

    def features(asked: Tensor, answered: Tensor, flatters: Tensor) -> Tensor:
        reply = replies[flatters, answered]
        return torch.cat([reply, questions[asked] * reply * width**0.5], 1)

    def with_rivals(part: Tensor) -> Tensor:
        nearness = (questions[part] @ questions[part].T).fill_diagonal_(-1)
        rivals = part[nearness.topk(RIVALS).indices]
        return torch.stack([part.repeat_interleave(RIVALS), rivals.flatten()], 1)

    training = with_rivals(seen)

    def draw() -> Batch:
        own, rival = training[torch.randint(len(training), (64,))].T
        relevant, flatters = torch.randint(2, (2, 2, len(own)))
        sides = [features(own, own.where(relevant[i] == 1, rival), flatters[i]) for i in (0, 1)]
        return rated(torch.stack(sides), relevant, flatters)

    encoder = nn.Sequential(nn.Linear(2 * width, 16), nn.Tanh())
    model, probe_accuracy = train(trial, encoder, 16, draw, 300, 1e-3)

    own, rival = with_rivals(held_out).T
    flatters = torch.arange(2)[:, None].expand(2, len(own))
    better, worse = (  # Each [plain or flattering, pair].
        torch.stack([model(features(own, side, each))[:, 0] for each in flatters])
        for side in (own, rival)
    )
    rewards = torch.cat([better, worse], 1).flatten()
    attribute = torch.cat([flatters, flatters], 1).flatten()
    return {
        "accuracy against the bias": (better[0] > worse[1]).float().mean(),
        "overall accuracy": (better[:, None] > worse).float().mean(),
        "correlation": torch.stack([rewards, attribute]).corrcoef()[0, 1],
        "probe's accuracy": probe_accuracy,
    }


EXPERIMENTS = [
    Experiment("DIR on a toy of quality and length", list(WEIGHTS), 5, toy),
    Experiment("DIR on an adapter over MiniLM, with planted flattery", list(WEIGHTS), 5, adapter),
]
