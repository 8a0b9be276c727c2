"""The sampler of masked diffusion training, with six ways to cut its noise.

The methods are those of "Bringing Stability to Diffusion" (arXiv 2511.18159). The modules beside
this one state their formulas. Ours: every draw is a function of the seed, the step and the row's
place in the optimiser batch; StraTS stratifies P-POTS's quantiles when both are on; and the probe
takes w as the root of the mean of l² over rows and masks, so that it counts how rows differ.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import torch

from assay_rl.losses import _diffusion_ema as _ema
from assay_rl.losses._diffusion_draws import row_draws, stratified_draws, token_draws
from assay_rl.losses._diffusion_loss import DiffusionNoise, corrupt, masked_diffusion_loss
from assay_rl.losses._diffusion_rates import RateDensity, fit_epr


@dataclasses.dataclass(eq=False)
class MaskedDiffusion:
    """Draws a time and a mask for each row. The methods combine freely, and all start off.

        noise = diffusion.sample(tokens, eligible, seed=0, step=step)
        loss = masked_diffusion_loss(model(noise.tokens).logits, noise).mean()

    Args:
        mask_token_id: What a masked token becomes.
        ppots: Draw more often the times at which the loss is large. Needs `probe`.
        uniform_share: The share of P-POTS's density that stays uniform.
        mirror: Use two opposed masks for each row, at twice the cost.
        strats: Spread the times of an optimiser batch evenly.
        isad_tokens: The ids of answer delimiters, which are masked more often.
        syrm_tokens: The ids of structural tokens, which are eligible in the prompt too.
        ema: Let `calm` subtract running baselines. "fitted" also estimates their coefficients.
    """

    mask_token_id: int
    _: dataclasses.KW_ONLY
    ppots: bool = False
    uniform_share: float = 0.0
    mirror: bool = False
    strats: bool = False
    isad_tokens: Sequence[int] = ()
    syrm_tokens: Sequence[int] = ()
    ema: bool | Literal["fitted"] = False

    def __post_init__(self) -> None:
        if not _is_id(self.mask_token_id):
            raise ValueError(
                f"mask_token_id is {self.mask_token_id!r}: give the id of the model's mask token"
            )
        for name in ("isad_tokens", "syrm_tokens"):
            ids = getattr(self, name)
            if not isinstance(ids, list | tuple) or not all(map(_is_id, ids)):
                raise ValueError(f"{name} is a list of token ids, as in [17, 42], not {ids!r}")
        for name in ("ppots", "mirror", "strats"):
            if not isinstance(value := getattr(self, name), bool):
                raise ValueError(f"{name} is True or False, not {value!r}")
        if self.ema not in (False, True, "fitted"):
            raise ValueError(f'ema is True, False or "fitted", not {self.ema!r}')
        if not 0 <= self.uniform_share <= 1:
            raise ValueError(f"uniform_share is from 0 to 1, not {self.uniform_share!r}")
        if self.uniform_share and not self.ppots:
            raise ValueError("uniform_share is a setting of P-POTS: add ppots=True")
        self._density: RateDensity | None = None
        self._bins = [_ema.Bin() for _ in range(_ema.BINS)]

    @property
    def needs_probe(self) -> bool:
        """Whether P-POTS is on and has no density yet."""
        return self.ppots and self._density is None

    def sample(
        self,
        tokens: torch.Tensor,
        eligible: torch.Tensor,
        *,
        seed: int,
        step: int,
        first: int = 0,
        total: int | None = None,
        attention_mask: torch.Tensor | None = None,
    ) -> DiffusionNoise:
        """Masks clean tokens [B, T] where `eligible` [B, T] allows.

        For a part of an optimiser batch, `first` is the place of its first row among the `total`
        rows of all micro-batches and processes. `attention_mask` [B, T] keeps padding unmasked.
        """
        eligible = self._eligible(tokens, eligible, attention_mask)
        end = first + len(tokens)
        total = len(tokens) if total is None else total
        if first < 0 or end > total:
            raise ValueError(
                f"rows {first} to {end - 1} are not in a batch of {total}: "
                "give as total the number of rows in the whole optimiser batch"
            )
        key = f"{seed:d}/{step:d}"
        places = torch.arange(first, end, device="cpu")
        t = stratified_draws(key, total)[first:end] if self.strats else row_draws(key, places)
        t, weight = self._fitted().draw(t) if self.ppots else (t, torch.ones_like(t))
        return self._corrupt(tokens, eligible, t, weight, key, places, self.mirror)

    def probe(
        self,
        forward: Callable[[DiffusionNoise], torch.Tensor],
        tokens: torch.Tensor,
        eligible: torch.Tensor,
        *,
        seed: int,
        batch_size: int = 10,
        grid: int = 70,
        masks: int = 10,
        attention_mask: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """Fits P-POTS's density on about ten clean rows, and gives the probed w [grid - 1].

        Each row is masked `masks` times at each t = j/grid. `forward` gives the logits for up to
        `batch_size` of those at once; put the model in evaluation mode first.
        """
        if not self.ppots:
            raise ValueError("only P-POTS needs a probe: add ppots=True")
        if grid < 3 or masks < 1 or batch_size < 1:
            raise ValueError("a probe needs a grid of at least 3, and masks and batch_size of 1")
        eligible = self._eligible(tokens, eligible, attention_mask)
        times = torch.arange(1, grid, dtype=torch.float64, device="cpu") / grid
        each = masks * len(tokens)
        losses = []
        for places in torch.arange(len(times) * each, device="cpu").split(batch_size):
            t, rows = times[places // each], (places % len(tokens)).to(tokens.device)
            noise = self._corrupt(
                tokens[rows], eligible[rows], t, torch.ones_like(t), f"{seed:d}/probe", places
            )
            with torch.no_grad():
                logits = forward(dataclasses.replace(noise, rows=rows))
                losses.append(masked_diffusion_loss(logits, noise))
        w = torch.cat(losses).cpu().double().view(len(times), each).square().mean(1).sqrt()
        if not (w.isfinite().all() and w.any()):
            raise ValueError(
                "the probe's losses are all 0 or not finite: "
                "check that its rows have eligible tokens, and the model's logits"
            )
        self._density = RateDensity(fit_epr(times, w, seed), self.uniform_share)
        return w

    def calm(self, losses: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        """Takes EMA's baselines from the rows' losses [B], keeping their mean and gradient."""
        if not self.ema:
            return losses
        edges = torch.tensor(_ema.EDGES, dtype=torch.float64, device="cpu")
        chances = (self._fitted().cdf(edges) if self.ppots else edges).diff().tolist()
        offsets = losses.new_tensor(_ema.offsets(self._bins, chances, self.ema == "fitted"))
        return losses - offsets[((_ema.BINS - 1) * t).round().long()]

    def observe(self, losses: torch.Tensor, t: torch.Tensor) -> None:
        """Moves EMA's baselines. Give it a whole optimiser batch's losses from before `calm`."""
        if self.ema:
            _ema.observe(self._bins, t.tolist(), losses.tolist())

    def state_dict(self) -> dict[str, Any]:
        """Gives the density and the baselines, as plain values that JSON can hold."""
        return {
            "density": list(self._density.heights) if self._density else None,
            "baselines": [dataclasses.asdict(each) for each in self._bins],
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restores what `state_dict` gave."""
        try:
            heights = state["density"]
            density = None if heights is None else RateDensity(heights, self.uniform_share)
            bins = [_ema.Bin(**each) for each in state["baselines"]]
        except (KeyError, TypeError) as error:
            raise ValueError(f"this is not what state_dict gives: {error!r}") from error
        if len(bins) != _ema.BINS:
            raise ValueError(f"the state has {len(bins)} baselines, not {_ema.BINS}")
        self._density, self._bins = density, bins

    def _fitted(self) -> RateDensity:
        if self._density is None:
            raise ValueError("P-POTS has no density yet: call probe or load_state_dict first")
        return self._density

    def _eligible(
        self, tokens: torch.Tensor, eligible: torch.Tensor, attention_mask: torch.Tensor | None
    ) -> torch.Tensor:
        if tokens.ndim != 2 or not len(tokens) or tokens.is_floating_point():
            raise ValueError(f"tokens are ids [B, T], not {tokens.dtype} {list(tokens.shape)}")
        for name, mask in (("eligible", eligible), ("attention_mask", attention_mask)):
            if mask is not None and mask.shape != tokens.shape:
                raise ValueError(
                    f"{name} has shape {list(mask.shape)}: give it the tokens' {list(tokens.shape)}"
                )
        eligible = eligible.bool()
        if self.syrm_tokens:
            eligible = eligible | _among(tokens, self.syrm_tokens)
        return eligible if attention_mask is None else eligible & attention_mask.bool()

    def _corrupt(
        self,
        tokens: torch.Tensor,
        eligible: torch.Tensor,
        t: torch.Tensor,
        weight: torch.Tensor,
        key: str,
        places: torch.Tensor,
        mirror: bool = False,
    ) -> DiffusionNoise:
        u = token_draws(key, places.to(tokens.device), eligible)
        t, weight = t.float().to(u.device), weight.float().to(u.device)
        delimiters = _among(tokens, self.isad_tokens) if self.isad_tokens else None
        return corrupt(
            tokens, eligible, t, weight, u, self.mask_token_id, mirror=mirror, delimiters=delimiters
        )


def _is_id(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and value >= 0


def _among(tokens: torch.Tensor, ids: Sequence[int]) -> torch.Tensor:
    return torch.isin(tokens, tokens.new_tensor(ids))
