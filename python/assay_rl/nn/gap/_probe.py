"""The intervention probe: whether a model's answers depend on its latents."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from assay_rl.losses._masks import widen

from ._config import GapConfig
from ._model import GapForCausalLM


class Probe(NamedTuple):
    """The new tokens [B, n] under each treatment, and the rows [B] that opened a span."""

    completions: dict[str, Tensor]
    opened: Tensor


def probe_latents(model: GapForCausalLM, input_ids: Tensor, seed: int = 0, **inputs: Any) -> Probe:
    """Decodes a batch greedily five times. If accuracy holds, the latents carry nothing.

    - "own": the model's latents.
    - "none": the start token is forbidden, and taken off a prompt that ends with it.
    - "zeros": zeros in the slots.
    - "noise": Gaussian, with the mean and spread in each dimension of the batch's own latents.
    - "other": the own latents of the next row that has some, repeated if there are too few.

    The last two definitions are ours. `inputs` are `generate`'s, `max_new_tokens` among them.
    """
    inputs |= {"do_sample": False, "return_dict_in_generate": True}
    own = model.generate(input_ids, **inputs)
    latents = pad_sequence(own.latents, batch_first=True)  # [B, most, d]
    lengths = torch.tensor([len(each) for each in own.latents], device=latents.device)
    (opened,) = lengths.nonzero(as_tuple=True)
    if len(opened) < 2:
        raise ValueError(
            f"{len(opened)} of {len(lengths)} rows opened a span, and the probe needs two: give "
            "more rows, or end the prompts with the start token"
        )
    rows = torch.arange(len(lengths), device=latents.device)
    donors = opened[torch.searchsorted(opened, rows, right=True) % len(opened)]
    spread, mean = torch.std_mean(widen(torch.cat(own.latents)), 0)
    generator = torch.Generator(latents.device).manual_seed(seed)

    def noise(fed: Tensor, _: Tensor) -> Tensor:
        return mean + spread * torch.randn(fed.shape, generator=generator, device=fed.device)

    forbidden = inputs.get("suppress_tokens") or model.generation_config.suppress_tokens or []
    inputs["input_ids"], start = input_ids, model.config.start_token_id
    treatments: dict[str, dict[str, Any]] = {
        "none": {"suppress_tokens": [*forbidden, start], **_unopened(inputs, model.config)},
        "zeros": {"intervention": lambda fed, _: torch.zeros_like(fed)},
        "noise": {"intervention": noise},
        "other": {"intervention": lambda _, counts: latents[donors, counts % lengths[donors]]},
    }
    outputs = {"own": own.sequences}
    for name, treatment in treatments.items():
        outputs[name] = model.generate(**inputs | treatment).sequences
    return Probe({name: ids[:, input_ids.shape[1] :] for name, ids in outputs.items()}, lengths > 0)


def _unopened(inputs: dict[str, Any], config: GapConfig) -> dict[str, Tensor]:
    """Turns each start token that ends a prompt into padding on its left."""
    ids, mask = inputs["input_ids"], inputs.get("attention_mask")
    rows = ids[:, -1] == config.start_token_id
    parts = {"input_ids": ids, "attention_mask": torch.ones_like(ids) if mask is None else mask}
    if inputs.get("inputs_embeds") is not None:
        parts["inputs_embeds"] = inputs["inputs_embeds"]
    parts = {name: each.index_put((rows,), each[rows].roll(1, 1)) for name, each in parts.items()}
    parts["input_ids"][rows, 0], parts["attention_mask"][rows, 0] = config.end_token_id, 0
    return parts
