"""QGS against its ablations on simulated searches, and its encoder's time against length."""

import functools
import math
import statistics
import time

import torch
from assay_rl.nn.qgs import QGSConfig, QGSModel, gauc
from assay_rl.nn.qgs._recurrence import RecurrentLayer
from torch import Tensor, nn
from torch.nn import functional

from .harness import Experiment, Figures, Trial

USERS, SEARCHES, SEEN, SHOWN = 2000, 64, 48, 4  # The first SEEN searches are for training.
TOPICS, ITEMS, TEXT, TASTE = 20, 1000, 16, 4
GROUPS = {"behaviour": 2, "match": 2, "statistics": 2}
SWITCHES = (0, 0.3, 0.8)
WIDTH, STEPS, BATCH, RATE = 64, 375, 8, 1e-2
LENGTHS = (128, 256, 512, 1024, 2048, 4096)

Batch = dict[str, Tensor]


@functools.lru_cache(len(SWITCHES))
def simulate(seed: int, switch: float, users: int) -> tuple[Batch, Tensor]:
    """Gives the model's arguments for every search, and each candidate's true chance of a click.

    A result is on the query's topic half the time. The user clicks one of those shown, swayed by
    the topic, by a lasting taste, and by the product of two features from different groups.
    """
    generator = torch.Generator().manual_seed(seed)
    normal, uniform, whole = (
        functools.partial(draw, generator=generator)
        for draw in (torch.randn, torch.rand, torch.randint)
    )
    centres = functional.pad(normal(TOPICS, TEXT - TASTE), (0, TASTE))
    styles = normal(ITEMS, TASTE)
    texts = centres[torch.arange(ITEMS) % TOPICS] + functional.pad(styles, (TEXT - TASTE, 0))
    tastes = functional.normalize(normal(users, TASTE))

    switched_at = torch.arange(SEARCHES) * (uniform(users, SEARCHES) < switch)
    moves = whole(1, TOPICS, (users, SEARCHES)) * (switched_at > 0)
    topics = (whole(TOPICS, (users, 1)) + moves.cumsum(1)) % TOPICS
    shape = users, SEARCHES, SHOWN
    about = torch.where(uniform(shape) < 0.5, topics[..., None], whole(TOPICS, shape))
    items = about + TOPICS * whole(ITEMS // TOPICS, shape)
    features = normal(*shape, sum(GROUPS.values()))
    appeal = (
        2.0 * (about == topics[..., None])
        + 1.5 * torch.einsum("usct,ut->usc", styles[items], tastes)
        + features[..., 2] * features[..., 4]
    )
    features[..., :2][uniform(shape) < 0.2] = torch.nan
    choice = (appeal - (-uniform(shape).log()).log()).argmax(-1)
    labels = functional.one_hot(choice, SHOWN)
    return {
        "query_embeds": centres[topics] + 0.3 * normal(users, SEARCHES, TEXT),
        "item_embeds": texts[items[labels == 1]].view(users, SEARCHES, -1),
        "item_features": features[labels == 1].view(users, SEARCHES, -1),
        "attention_mask": torch.ones(users, SEARCHES, dtype=torch.bool),
        "candidate_embeds": texts[items],
        "candidate_features": features,
        "candidate_steps": torch.arange(SEARCHES)[:, None].expand(shape),
        "candidate_ids": items,
        "labels": labels,
    }, appeal.softmax(-1)


def take(data: Batch, users: Tensor, start: int, end: int) -> Batch:
    """Gives the searches before `end`, with the candidates of those from `start`."""
    return {
        name: values[users, start:end].flatten(1, 2)
        if name.startswith(("candidate", "labels"))
        else values[users, :end]
        for name, values in data.items()
    }


class SoftmaxLayer(RecurrentLayer):
    """The same layer with causal attention of four heads. It keeps no state and takes no mask."""

    def mix(
        self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        heads = (each.unflatten(-1, (4, -1)).transpose(1, 2) for each in (q, k, v))
        mixed = functional.scaled_dot_product_attention(*heads, is_causal=True)
        return mixed.transpose(1, 2).flatten(2), state


class Concatenated(nn.Linear):  # type: ignore[misc]
    """Hands the tower all the features through one linear map."""

    def forward(self, values: Tensor, present: Tensor) -> Tensor:
        return super().forward(torch.cat([values, present], -1))


def build(arm: str, seed: int, width: int) -> QGSModel:
    """Gives the arm's model. What the arms share starts with the same weights."""
    torch.manual_seed(seed)
    config = QGSConfig(embedding_size=TEXT, feature_groups=GROUPS, hidden_size=width, pool_size=128)
    model = QGSModel(config)
    if arm == "no next query":  # The head that InfoNCE trains loses the query. The tower keeps it.
        keep = torch.arange(width + TEXT) < width
        model.next_item.register_forward_pre_hook(lambda _, inputs: inputs[0] * keep)
    elif arm == "query only":
        model.layers = nn.ModuleList()
        model.norm.register_forward_hook(lambda _, inputs, output: torch.zeros_like(output))
    elif arm == "softmax attention":
        weights = model.layers.state_dict()
        model.layers = nn.ModuleList(SoftmaxLayer(width) for _ in model.layers)
        model.layers.load_state_dict(weights)
    elif arm == "features concatenated":
        inputs = sum(GROUPS.values()) + len(GROUPS)
        model.groups = Concatenated(inputs, len(GROUPS) * config.group_size)
        model._init_weights(model.groups)
    return model


def held_out_gauc(trial: Trial, switch: float) -> float:
    """Trains on everyone's earlier searches, and ranks their later ones."""
    users = trial.size(USERS, least=BATCH)
    data, chances = simulate(trial.seed, switch, users)
    labels = data["labels"][:, SEEN:].flatten(1)
    if trial.arm == "true chances":
        return gauc(chances[:, SEEN:].flatten(1), labels)

    model, steps = build(trial.arm, trial.seed, WIDTH), trial.size(STEPS)
    optimiser = torch.optim.AdamW(model.parameters(), lr=RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 10, 2 * (1 - step / steps), 1)
    )
    for step in range(steps):
        batch = (step * BATCH + torch.arange(BATCH)) % users
        model(**take(data, batch, 0, SEEN)).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    with torch.no_grad():
        batches = (take(data, some, SEEN, SEARCHES) for some in torch.arange(users).split(32))
        scores = torch.cat([model(**batch | {"labels": None}).logits for batch in batches])
    return gauc(scores, labels)


def ranking(trial: Trial) -> Figures:
    """The last figure's paired difference says whether an arm's gap grows with the switch rate."""
    points = {f"switch {switch:g}": 100 * held_out_gauc(trial, switch) for switch in SWITCHES}
    first, *_, last = points.values()
    return points | {"mean": statistics.fmean(points.values()), "0.8 less 0": last - first}


def timing(trial: Trial) -> Figures:
    """Times the encoder on one history. The exponent is the slope of log time on log length."""
    model, spent = build(trial.arm, trial.seed, 64).requires_grad_(False), {}
    for length in LENGTHS[: trial.size(len(LENGTHS))]:
        texts, features = torch.randn(2, 1, length, TEXT), torch.randn(1, length, 6)
        times = []
        for _ in range(5):
            began = time.process_time()
            model.encode(*texts, features, torch.ones(1, length))
            times.append(1000 * (time.process_time() - began))
        spent[length] = min(times)
    logs = [math.log(length) for length in spent], [math.log(ms) for ms in spent.values()]
    figures = {f"L = {length}": ms for length, ms in spent.items()}
    return figures | {"exponent": statistics.linear_regression(*logs).slope}


ARMS = ["QGS", "no next query", "query only", "softmax attention", "features concatenated"]
EXPERIMENTS = [
    Experiment("QGS on simulated searches: GAUC × 100", [*ARMS, "true chances"], 3, ranking),
    Experiment("The QGS encoder: CPU milliseconds", ["QGS", "softmax attention"], 5, timing),
]
