"""Masked diffusion: each method's noise on a frozen model, against exact sums, and in training.

Rows have 8 tokens, so the 256 masks can be listed. Every arm spends 32 forward rows on a batch:
those with two masks for each row take 16 rows.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from assay_rl.losses import DiffusionNoise, MaskedDiffusion, masked_diffusion_loss
from assay_rl.losses._diffusion_loss import corrupt

from .harness import Experiment, Figures, Trial

SYMBOLS, DELIMITER, MASK = 6, 6, 7
LENGTH, WIDTH, FORWARD_ROWS = 8, 16, 32
BITS = 2 ** torch.arange(LENGTH)
MASKS = (torch.arange(2**LENGTH)[:, None] & BITS) > 0

ARMS: dict[str, dict[str, Any]] = {
    "standard": {},
    "two masks": {},
    "MIRROR": {"mirror": True},
    "P-POTS": {"ppots": True},
    "P-POTS + MIRROR": {"ppots": True, "mirror": True},
    "ISAD": {"isad_tokens": [DELIMITER]},
    "StraTS": {"strats": True},
    "EMA": {"ema": True},
    "EMA, fitted": {"ema": "fitted"},
}


def sentences(count: int) -> torch.Tensor:
    """Noisy counting, a delimiter in place 4, 5 or 6, and then the opening again."""
    steps = torch.where(
        torch.rand(count, LENGTH) < 0.85, 1, torch.randint(SYMBOLS, (count, LENGTH))
    )
    walk = (steps.cumsum(1) + torch.randint(SYMBOLS, (count, 1))) % SYMBOLS
    past = torch.arange(LENGTH) - torch.randint(4, 7, (count, 1))
    answer = walk.gather(1, (past - 1).clamp(min=0))
    return torch.where(past > 0, answer, walk).masked_fill(past == 0, DELIMITER)


class Encoder(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """One bidirectional transformer layer with two heads."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = torch.nn.Embedding(MASK + 1, WIDTH)
        self.places = torch.nn.Parameter(torch.randn(LENGTH, WIDTH))
        self.qkv = torch.nn.Linear(WIDTH, 3 * WIDTH)
        self.up, self.out = torch.nn.Linear(WIDTH, 2 * WIDTH), torch.nn.Linear(2 * WIDTH, MASK)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        x = self.embed(tokens) + self.places
        q, k, v = self.qkv(x).unflatten(-1, (6, -1)).transpose(1, 2).chunk(3, 1)
        x = x + ((q @ k.mT / math.sqrt(WIDTH / 2)).softmax(-1) @ v).transpose(1, 2).flatten(2)
        return self.out(self.up(x).relu())


def start(seed: int) -> Encoder:
    torch.manual_seed(seed)
    return Encoder()


def batch_rows(arm: str) -> int:
    return FORWARD_ROWS // (2 if "MIRROR" in arm or arm == "two masks" else 1)


def probed(
    forward: Callable[[DiffusionNoise], torch.Tensor], tokens: torch.Tensor, trial: Trial
) -> dict[str, Any]:
    diffusion = MaskedDiffusion(MASK, ppots=True)
    diffusion.probe(forward, tokens, tokens >= 0, seed=trial.seed, batch_size=2300)
    return diffusion.state_dict()


def train(model: Encoder, diffusion: MaskedDiffusion, rows: int, trial: Trial) -> None:
    steps = trial.size(400)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for step, tokens in enumerate(
        sentences(steps * FORWARD_ROWS).view(steps, -1, LENGTH)[:, :rows]
    ):
        noise = diffusion.sample(tokens, tokens >= 0, seed=trial.seed, step=step)
        optimiser.zero_grad()
        masked_diffusion_loss(model(noise.tokens), noise).mean().backward()
        optimiser.step()
        schedule.step()


@dataclass(frozen=True)
class Listing:
    """A model's output for each of X rows under each of the M masks."""

    tokens: torch.Tensor  # [X, T]
    logits: torch.Tensor  # [X, M, T, vocabulary]

    @classmethod
    def of(cls, model: Encoder, tokens: torch.Tensor) -> "Listing":
        with torch.no_grad():
            logits = model(tokens[:, None].where(~MASKS, MASK).flatten(0, 1))
        return cls(tokens, logits.unflatten(0, (len(tokens), -1)))

    def by_time(self, boost: float = 0.0) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Gives E[l] and E[l²] over the masks [N, X] at N times, and the width of each [N, 1]."""
        p, widths = rates()
        targets = self.tokens[:, None, :, None].expand(-1, len(MASKS), -1, -1)
        ce = -self.logits.double().log_softmax(-1).gather(-1, targets)[..., 0] * MASKS
        moments = []
        for row, row_ce in zip(self.tokens, ce, strict=True):
            q = (p[:, None] + boost * (row == DELIMITER)).clamp(max=1 - 1e-12)
            chance, loss = chances(q), (1 / q) @ row_ce.T / LENGTH
            moments.append(torch.stack([(chance * loss).sum(1), (chance * loss**2).sum(1)]))
        mean, square = torch.stack(moments, -1)
        return mean, square, widths[:, None]

    def loss(self, boost: float = 0.0) -> float:
        mean, _, widths = self.by_time(boost)
        return float((widths * mean).sum(0).mean())

    def noises(self) -> dict[str, float]:
        g, square, widths = self.by_time()
        by_row = (widths * g).sum(0)
        return {
            "A, pattern": float((widths * (square - g**2)).sum(0).mean()),
            "B, rate": float((widths * (g - by_row) ** 2).sum(0).mean()),
            "C, data": float(by_row.var(correction=0)),
        }


def rates() -> tuple[torch.Tensor, torch.Tensor]:
    """Gives rates p and their widths in t, closer together near 0, where 1/p changes fast."""
    edges = torch.logspace(-1.5, 0, 201, dtype=torch.float64) ** 2
    return (edges[1:] + edges[:-1]) / 2, edges.diff() / 0.999


def chances(p: torch.Tensor) -> torch.Tensor:
    """Gives each mask's chance [N, M] under each token's rate [N, T]."""
    return (p.log() @ MASKS.double().T + (1 - p).log() @ (~MASKS).double().T).exp()


class Frozen:
    """A trained model's logits and gradients, tabulated so that a draw costs no forward pass."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        model = start(trial.seed)
        train(model, MaskedDiffusion(MASK), FORWARD_ROWS, trial)
        self.listing = Listing.of(model, sentences(trial.size(16)))
        self.gradients = torch.cat([gradients(model, row) for row in self.listing.tokens])

    @functools.cached_property
    def state(self) -> dict[str, Any]:
        def forward(noise: DiffusionNoise) -> torch.Tensor:
            return self.listing.logits[noise.rows, (noise.masked * BITS).sum(1)]

        return probed(forward, self.listing.tokens[:10], self.trial)

    @functools.cached_property
    def gradient_variance(self) -> float:
        """The exact variance of one row's standard gradient, summed over the parameters."""
        p, widths = rates()
        chance = widths[:, None] * chances(p[:, None].expand(-1, LENGTH))
        scale = 1 / (LENGTH * p)
        g = self.gradients.unflatten(0, (-1, len(MASKS), 2)).sum(2)
        mean = (scale @ chance).float() @ g.mean(0)
        return float((scale**2 @ chance).float() @ g.square().sum(-1).mean(0) - mean @ mean)

    def measure(
        self, noise: DiffusionNoise, rows: torch.Tensor, size: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Gives the rows' losses, and the gradient of each batch of `size` of them."""
        rows, masks = rows[noise.rows], (noise.masked * BITS).sum(1)
        losses = masked_diffusion_loss(self.listing.logits[rows, masks], noise)
        scale = noise.scale * noise.weight[noise.rows, None]
        index = 2 * (rows * len(MASKS) + masks)[:, None] + torch.arange(2)
        factors = (scale[:, None] * kinds(noise.targets)).amax(-1)
        views = torch.nn.functional.embedding_bag(
            index.view(-1, 2 * size),
            self.gradients,
            mode="sum",
            per_sample_weights=factors.view(-1, 2 * size) / size,
        )
        return losses, views.unflatten(0, (-1, len(losses) // size)).mean(0)


def kinds(tokens: torch.Tensor) -> torch.Tensor:
    """Marks the delimiter, and the rest [..., 2, T]. Within each, masked tokens share a scale."""
    return torch.stack([tokens == DELIMITER, tokens != DELIMITER], -2)


def gradients(model: Encoder, row: torch.Tensor) -> torch.Tensor:
    """Gives the gradient of the masked tokens' summed CE, by mask and kind [M·2, parameters]."""

    def summed(weights: Any, mask: torch.Tensor, kind: torch.Tensor) -> torch.Tensor:
        logits = torch.func.functional_call(model, weights, row.where(~mask, MASK)[None])[0]
        return (
            torch.nn.functional.cross_entropy(logits, row, reduction="none") * mask * kind
        ).sum()

    weights = {name: value.detach() for name, value in model.named_parameters()}
    each = torch.func.vmap(torch.func.grad(summed), (None, 0, 0))
    found = each(weights, MASKS.repeat_interleave(2, 0), kinds(row).repeat(len(MASKS), 1))
    return torch.cat([value.flatten(1) for value in found.values()], 1)


@functools.lru_cache(maxsize=1)
def frozen(seed: int, quick: bool) -> Frozen:
    return Frozen(Trial("standard", seed, quick))


def variance(trial: Trial) -> Figures:
    table, size = frozen(trial.seed, trial.quick), batch_rows(trial.arm)
    diffusion = MaskedDiffusion(MASK, **ARMS[trial.arm])
    if diffusion.ppots:
        diffusion.load_state_dict(table.state)
    # Batches are drawn many at once, except for StraTS, whose rows depend on each other.
    together = 1 if diffusion.strats else trial.size(10)
    warm_up = trial.size(20) if diffusion.ema else 0
    torch.manual_seed(trial.seed)
    losses, slopes = [], []
    for step in range(warm_up + trial.size(5000, 4) // together):
        rows = torch.randint(len(table.listing.tokens), (together * size,))
        tokens = table.listing.tokens[rows]
        noise = diffusion.sample(tokens, tokens >= 0, seed=1000 + trial.seed, step=step)
        loss, slope = table.measure(noise, rows, size)
        if trial.arm == "two masks":
            u = torch.rand(tokens.shape)
            other = corrupt(tokens, tokens >= 0, noise.t, noise.weight, u, MASK)
            other_loss, other_slope = table.measure(other, rows, size)
            loss, slope = (loss + other_loss) / 2, (slope + other_slope) / 2
        if step >= warm_up:
            losses.append(diffusion.calm(loss, noise.t).view(-1, size).mean(1))
            slopes.append(slope)
        diffusion.observe(loss, noise.t)

    means, exact, noises = torch.cat(losses), table.listing.loss(), table.listing.noises()
    figures = {
        "error, in SE": (means.mean() - exact) / (means.var() / len(means)).sqrt(),
        "loss variance": FORWARD_ROWS * means.var() / sum(noises.values()),
        "gradient variance": FORWARD_ROWS
        * torch.cat(slopes).var(0).sum()
        / table.gradient_variance,
    }
    if trial.arm == "standard":
        figures |= {"exact loss": exact, **noises}
    if trial.arm == "ISAD":
        figures["exact shift, %"] = 100 * (table.listing.loss(boost=0.2) / exact - 1)
    return figures


@functools.cache
def untrained_state(seed: int, quick: bool) -> dict[str, Any]:
    model = start(seed)
    return probed(lambda noise: model(noise.tokens), sentences(10), Trial("", seed, quick))


def training(trial: Trial) -> Figures:
    diffusion = MaskedDiffusion(MASK, **ARMS[trial.arm])
    if diffusion.ppots:
        diffusion.load_state_dict(untrained_state(trial.seed, trial.quick))
    model = start(trial.seed)
    train(model, diffusion, batch_rows(trial.arm), trial)
    torch.manual_seed(999)
    return {"exact held-out loss": Listing.of(model, sentences(trial.size(64))).loss()}


EXPERIMENTS = [
    Experiment(
        "A frozen model. Variances are shares of the standard estimator's exact variance.",
        list(ARMS),
        6,
        variance,
        baselines=["standard", "two masks"],
    ),
    Experiment(
        "Training from scratch, at equal forward passes.",
        [arm for arm in ARMS if arm != "two masks" and "EMA" not in arm],
        10,
        training,
    ),
]
