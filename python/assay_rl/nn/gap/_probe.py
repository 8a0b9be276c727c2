"""The intervention probe: whether a model's answers depend on its latents."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from assay_rl.losses._masks import widen

from ._model import GapForCausalLM


class Probe(NamedTuple):
    """The new tokens [B, n] under each treatment, and the rows [B] that opened a span."""

    completions: dict[str, Tensor]
    opened: Tensor


def probe_latents(model: GapForCausalLM, input_ids: Tensor, seed: int = 0, **inputs: Any) -> Probe:
    """Decodes a batch greedily five times. If accuracy holds, the latents carry nothing.

    - "own": the model's latents.
    - "none": the start token is forbidden.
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
    treatments: dict[str, dict[str, Any]] = {
        "none": {"suppress_tokens": [*forbidden, model.config.start_token_id]},
        "zeros": {"intervention": lambda fed, _: torch.zeros_like(fed)},
        "noise": {"intervention": noise},
        "other": {"intervention": lambda _, counts: latents[donors, counts % lengths[donors]]},
    }
    outputs = {"own": own.sequences}
    for name, treatment in treatments.items():
        outputs[name] = model.generate(input_ids, **inputs | treatment).sequences
    return Probe({name: ids[:, input_ids.shape[1] :] for name, ids in outputs.items()}, lengths > 0)
