"""Uniform draws that depend on a key and a counter alone, and StraTS's strata.

A generator's draws depend on how many came before, and so on how a batch was split and padded.
These are SplitMix64's outputs, each of which can be computed directly, on any device.
"""

import hashlib
import math

import torch


def _bits(key: str, counters: torch.Tensor, width: int) -> torch.Tensor:
    """Gives `width` random bits for each int64 counter. Products wrap round, as they should."""

    def top(x: torch.Tensor, bits: int) -> torch.Tensor:
        return (x >> (64 - bits)) & ((1 << bits) - 1)

    digest = hashlib.blake2b(key.encode(), digest_size=8).digest()
    x = counters * (0x9E3779B97F4A7C15 - 2**64) + int.from_bytes(digest, "little", signed=True)
    x = (x ^ top(x, 34)) * (0xBF58476D1CE4E5B9 - 2**64)
    x = (x ^ top(x, 37)) * (0x94D049BB133111EB - 2**64)
    return top(x ^ top(x, 33), width)


def row_draws(key: str, places: torch.Tensor) -> torch.Tensor:
    """Gives a float64 in (0, 1) for each place [B]."""
    return (_bits(f"{key}/rows", places, 52).double() + 0.5) / 2**52


def token_draws(key: str, places: torch.Tensor, eligible: torch.Tensor) -> torch.Tensor:
    """Gives a float32 in (0, 1) for each token [B, T]. Padding does not move the eligible ones'."""
    counters = places[:, None] * 2**32 + eligible.cumsum(-1)
    return (_bits(f"{key}/tokens", counters, 23).float() + 0.5) / 2**23


def stratified_draws(key: str, total: int) -> torch.Tensor:
    """Gives [total] draws, each uniform, spread evenly over floor(sqrt(total)) equal strata."""
    k = math.isqrt(total)
    places = torch.arange(total, device="cpu")
    # Dealing the places round strata in a random order leaves the remainder in distinct ones.
    strata = row_draws(f"{key}/strata", places[:k]).argsort()
    turns = row_draws(f"{key}/shuffle", places).argsort()
    return (strata[turns % k] + row_draws(key, places)) / k
