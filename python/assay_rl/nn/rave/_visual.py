"""Finds a call's visual positions, and sends them down to the attention as a keyword argument.

Gradient checkpointing replays a layer with its arguments. So, unlike anything kept on the model,
the marks are still right when other batches have run between a forward pass and its backward pass.
"""

import functools
import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.utils.hooks import RemovableHandle

MARKS = "rave_visual"  # Names the argument: booleans [B, T] for the call's new positions.
_PICTURES = ("pixel_values", "pixel_values_videos", "mm_encoder_outputs")


def own_token_ids(model: nn.Module) -> list[int]:
    """Gives the tokens that stand for images and videos in the model's configuration."""
    ids = (getattr(model.config, name, None) for name in ("image_token_id", "video_token_id"))
    return [each for each in ids if each is not None]


def hook(model: nn.Module, token_ids: Sequence[int]) -> RemovableHandle:
    """Makes the model mark its input, unless a model around it already has."""
    return model.register_forward_pre_hook(functools.partial(_mark, token_ids), with_kwargs=True)


def let_generate_take_mask(model: nn.Module, allow: bool) -> None:
    """`generate` refuses an argument that `forward` does not name, such as `visual_mask`."""
    if not allow:
        vars(model).pop("_validate_model_kwargs", None)
    elif hasattr(model, "_validate_model_kwargs"):
        model._validate_model_kwargs = functools.partial(_validate_the_rest, model)


def _validate_the_rest(model: Any, kwargs: dict[str, Any]) -> None:
    rest = {name: value for name, value in kwargs.items() if name != "visual_mask"}
    type(model)._validate_model_kwargs(model, rest)


def _mark(
    token_ids: Sequence[int], model: nn.Module, args: Any, kwargs: dict[str, Any]
) -> tuple[Any, dict[str, Any]] | None:
    if MARKS in kwargs:
        return None
    kwargs = dict(kwargs)
    given, named = kwargs.pop("visual_mask", None), kwargs
    if args:
        named = dict(zip(inspect.signature(model.forward).parameters, args, strict=False)) | kwargs
    ids, embeds = named.get("input_ids"), named.get("inputs_embeds")
    inputs = embeds if ids is None else ids
    if inputs is None:
        return None  # The model has its own complaint.

    if given is not None:
        visual = _window(given, inputs, named.get("cache", named.get("past_key_values")))
    elif token_ids and ids is not None:
        visual = torch.stack([ids == each for each in token_ids]).any(0)
    elif token_ids and any(named.get(name) is not None for name in _PICTURES):
        # The pictures have yet to be merged in, so their placeholders are still there.
        placeholders = model.get_input_embeddings()(inputs.new_tensor(token_ids, dtype=torch.long))
        visual = (inputs[:, :, None] == placeholders).all(-1).any(-1)
    else:
        raise ValueError(
            "RAVE cannot tell which positions are visual: pass visual_mask=[batch, length], "
            + ("or input_ids" if token_ids else "or give rave.attach the token_ids of images")
        )
    return args, {**kwargs, MARKS: visual}


def _window(mask: Tensor, inputs: Tensor, cache: Any) -> Tensor:
    """Cuts the new positions out of a mask that starts at the first. Past its end all is text."""
    if not isinstance(mask, Tensor) or mask.ndim != 2 or len(mask) != len(inputs):
        found = list(mask.shape) if isinstance(mask, Tensor) else type(mask).__name__
        raise ValueError(f"visual_mask must be a tensor [{len(inputs)}, length], not {found}")
    past = 0 if cache is None else cache.get_seq_length()
    positions = torch.arange(inputs.shape[1], device=inputs.device) + past
    return pad(mask.to(inputs.device) != 0, (0, 1))[:, positions.clamp(max=mask.shape[1])]
