"""Puts gates and hooks on a model's language decoder, and takes them off."""

import functools
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.utils.hooks import RemovableHandle
from transformers import PreTrainedModel

from . import _attention, _visual
from ._gate import Gate


@dataclass
class Attachment:
    """What is kept on the decoder, as `_rave`. A deep copy of the model gets one of its own."""

    model: Any
    settings: dict[str, Any]
    hooks: list[RemovableHandle]


def attach(
    model: nn.Module,
    *,
    share: float = 0.5,
    eta: float = 1.0,
    token_ids: Sequence[int] | None = None,
    seed: int = 0,
) -> nn.ModuleList:
    """Adds a gate to each self-attention of the language decoder, in place, and gives the gates.

    The model's output stays as it was until they are trained. `share` of the query heads in each
    key-value group are gated, rounded up, and `eta` bounds the bias. Positions that hold one of
    `token_ids` are visual; by default these are the model's own image and video tokens. A call of
    the model, or of `generate`, may give `visual_mask` [batch, length] instead. `seed` draws w_k.
    """
    model = unwrap(model)
    decoder, layers = model.get_decoder(), attentions(model)
    if hasattr(decoder, "_rave"):
        raise ValueError("RAVE is already attached to this model: call rave.detach first")
    if hasattr(model.config, "rave"):
        raise ValueError(
            "this model was saved with RAVE, and from_pretrained left its gates behind: call "
            "rave.load(model, folder), or `del model.config.rave` to start new ones"
        )
    for attention in layers.values():
        _attention.check(attention)
    if not isinstance(share, int | float) or not 0 < share <= 1:
        raise ValueError(f"share must be above 0 and at most 1, not {share!r}")
    if not isinstance(eta, int | float) or not 0 < eta < math.inf:
        raise ValueError(f"eta must be a finite number above 0, not {eta!r}")
    if token_ids is None:
        token_ids = _visual.own_token_ids(model)
    if not isinstance(token_ids, Sequence) or any(type(i) is not int or i < 0 for i in token_ids):
        raise ValueError(f"token_ids must be a list of tokens' numbers, not {token_ids!r}")
    if hasattr(model, "peft_config"):
        warnings.warn(
            "with adapters, save_pretrained and the Trainer's checkpoints leave out RAVE's gates: "
            "only rave.save keeps them, and only rave.load restores them",
            stacklevel=2,
        )

    generator, hooks = torch.Generator().manual_seed(seed), []
    for attention in layers.values():
        gate = Gate(attention.head_dim, share, eta, generator).train(attention.training)
        attention.rave = gate.to(next(attention.parameters()).device, decoder.dtype)
        hooks += _attention.hook(attention)
    # Callers enter at any depth, and only the outer models of a multimodal one see the tokens.
    for outer in model.modules():
        if isinstance(outer, PreTrainedModel) and decoder in outer.modules():
            hooks.append(_visual.hook(outer, tuple(token_ids)))
    _visual.let_generate_take_mask(model, True)
    model.save_pretrained = functools.partial(_save_pretrained, model)

    settings = {"share": share, "eta": eta, "token_ids": list(token_ids)}
    model.config.rave = dict(settings)  # So that save_pretrained keeps them.
    decoder._rave = Attachment(model, settings, hooks)
    return nn.ModuleList(attention.rave for attention in layers.values())


def detach(model: nn.Module) -> None:
    """Removes the gates and everything else that `attach` added."""
    attached = attachment(model)
    for hook in attached.hooks:
        hook.remove()
    for attention in attentions(model).values():
        del attention.rave
    _visual.let_generate_take_mask(attached.model, False)
    del attached.model.save_pretrained
    vars(attached.model.config).pop("rave", None)
    del attached.model.get_decoder()._rave


def _save_pretrained(model: Any, *args: Any, **kwargs: Any) -> Any:
    # No code of ours runs when the folder is loaded, so this is the last chance to say it.
    warnings.warn(
        "from_pretrained will load this model without RAVE's gates: "
        "follow it with rave.load(model, folder)",
        stacklevel=2,
    )
    # Saved under a class's old names, as Llava's would be, no weight is restored on resuming.
    return type(model).save_pretrained(model, *args, **{"save_original_format": False} | kwargs)


def attachment(model: nn.Module) -> Attachment:
    found = getattr(unwrap(model).get_decoder(), "_rave", None)
    if not isinstance(found, Attachment):
        raise ValueError("RAVE is not attached to this model: call rave.attach or rave.load first")
    return found


def attentions(model: nn.Module) -> dict[int, nn.Module]:
    """Gives the language decoder's self-attention modules by layer, and so no vision tower's."""
    model = unwrap(model)
    layers = enumerate(getattr(model.get_decoder(), "layers", ()))
    found = {i: layer.self_attn for i, layer in layers if hasattr(layer, "self_attn")}
    if not found or model.config.is_encoder_decoder:
        raise ValueError(
            f"RAVE cannot attach to {type(model).__name__}: use a decoder-only language model, "
            "alone or in a vision-language model, whose layers have a self_attn as Llama's do"
        )
    return found


def unwrap(model: nn.Module) -> Any:
    """Looks through a wrapper such as DistributedDataParallel."""
    if isinstance(model, PreTrainedModel):
        return model
    if isinstance(model, nn.Module):
        inside = [each for each in model.modules() if isinstance(each, PreTrainedModel)]
        if inside and set(inside) <= set(inside[0].modules()):
            return inside[0]
    raise ValueError(
        f"RAVE needs one model of transformers, not {type(model).__name__}: "
        "if yours is made of several, pass its language model"
    )
