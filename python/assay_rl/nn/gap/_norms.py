"""The norm diagnosis: how much larger a decoder's states are than what it takes as input."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from assay_rl.losses._masks import widen

from ._vision import sees


class Norms(NamedTuple):
    """Median Euclidean norms over tokens. The median is ours: a first token's state is often huge.

    `text` and `vision` are of the input embeddings, and None if there are no such tokens. `layers`
    is of each layer's output, the last before the final norm. `output` is after the final norm:
    what plain feedback would put in place of an embedding.
    """

    text: float | None
    vision: float | None
    layers: list[float]
    output: float


@torch.no_grad()  # type: ignore[untyped-decorator, unused-ignore]
def measure_norms(
    decoder: Any, input_ids: Tensor, attention_mask: Tensor | None = None, **inputs: Any
) -> Norms:
    """Runs an unwrapped decoder on one batch, such as a tokenizer's or a processor's output."""
    real = (torch.ones_like(input_ids) if attention_mask is None else attention_mask).bool()
    if not real.any():
        raise ValueError("the batch has no tokens: give some text")
    if sees(decoder.config):  # Or it would lay the images of GapCollator's batch in a line.
        inputs.setdefault("mm_token_type_ids", (input_ids == decoder.config.image_token_id).int())
    last_norm: dict[str, Tensor] = {}

    def note(_: Any, arguments: tuple[Tensor, ...], output: Tensor) -> None:
        last_norm.update(before=arguments[0], after=output)

    norms = (each for each in decoder.modules() if type(each).__name__.endswith("Norm"))
    hooks = [norm.register_forward_hook(note) for norm in norms]
    try:
        states = decoder(
            input_ids=input_ids, attention_mask=attention_mask, output_hidden_states=True, **inputs
        ).hidden_states
    finally:
        for hook in hooks:
            hook.remove()
    if not last_norm or not torch.equal(last_norm["after"], states[-1]):
        raise ValueError(f"{type(decoder).__name__} does not end in a norm: give a Pre-Norm model")

    def median(vectors: Tensor, tokens: Tensor = real) -> float:
        return float(widen(vectors[tokens.to(vectors.device)]).norm(dim=-1).quantile(0.5))

    vision = real & (input_ids == getattr(decoder.config, "image_token_id", -1))
    text = real & ~vision
    return Norms(
        text=median(decoder.get_input_embeddings()(input_ids), text) if text.any() else None,
        vision=median(states[0], vision) if vision.any() else None,
        layers=[median(each) for each in (*states[1:-1], last_norm["before"])],
        output=median(states[-1]),
    )
