"""Adds the bias inside an attention module of transformers, by hooks alone.

Such a module projects, applies RoPE, calls `cache.update`, then attends under its mask. We hand it
a mask with a plane for each head, and a stand-in for the cache. Hooks on the projections show the
stand-in the features before RoPE, and its `update` writes the bias into the mask just in time.

A key's score is cached as an extra channel of its value. Whatever a cache does to its values, be it
reordering, cropping, sliding or copying, it thus does to the scores. A key of text has the score 0,
so the cache need not know which positions were visual.
"""

import threading
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.utils.hooks import RemovableHandle
from transformers import Cache, QuantizedCache

from ._gate import bias
from ._visual import MARKS

# The last module that the features pass through before RoPE is the first of these that exists.
_QUERY_SOURCES = ("q_norm", "q_layernorm", "q_proj")
_KEY_SOURCES = ("k_norm", "k_layernorm", "k_proj")
# One holds the score. The rest keep the values aligned as fused attention kernels need them.
_EXTRA_CHANNELS = 8
_LIKE_LLAMA = "use a model whose attention is laid out as Llama's is"

_running = threading.local()  # Its `call` is this thread's _Call, during an attention's forward.


def check(attention: nn.Module) -> None:
    """Raises ValueError unless the hooks can serve this module."""
    needed = ("q_proj", "k_proj", "head_dim", "layer_idx", "config")
    if absent := [name for name in needed if getattr(attention, name, None) is None]:
        raise ValueError(
            f"RAVE cannot attach to {type(attention).__name__}, which has no {absent[0]}: "
            + _LIKE_LLAMA
        )
    if attention.config.model_type == "nanochat":
        raise ValueError(f"RAVE cannot attach to a model that norms after RoPE: {_LIKE_LLAMA}")
    _check_implementation(attention)


def hook(attention: nn.Module) -> list[RemovableHandle]:
    """Makes the module apply the gate that is its attribute `rave`."""
    return [
        attention.register_forward_pre_hook(_enter, with_kwargs=True),
        attention.register_forward_hook(_leave, always_call=True),
        _source(attention, _QUERY_SOURCES).register_forward_hook(_see_queries),
        _source(attention, _KEY_SOURCES).register_forward_hook(_see_keys),
    ]


class _Call:
    """One forward pass of one attention module, to which it poses as the cache."""

    def __init__(self, attention: nn.Module, visual: Tensor, mask: Tensor, cache: Any) -> None:
        self.gate, self.width = attention.rave, attention.head_dim
        self.visual, self.mask, self.cache = visual, mask, cache
        self.queries: Tensor | None = None
        self.keys: Tensor | None = None
        self.biased = False

    def by_head(self, given: Tensor, features: Tensor) -> Tensor:
        """Gives [B, heads, T, d], from what a projection or a norm was given and gave."""
        # Some models norm after transposing. Shapes cannot tell where T equals the head count.
        if features.ndim == 4 and given.stride(1) < given.stride(2):
            features = features.transpose(1, 2)
        return features.reshape(*self.visual.shape, -1, self.width).transpose(1, 2)

    def update(
        self, keys: Tensor, values: Tensor, layer: int, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        if self.queries is None or self.keys is None:
            raise ValueError(f"RAVE saw no queries or no keys before RoPE: {_LIKE_LLAMA}")
        query_scores, key_scores = self.gate(self.queries, self.keys)
        # Rounded with or without a cache, so that both decode alike.
        key_scores = torch.where(self.visual[:, None], key_scores, 0).to(values.dtype)
        if self.cache is not None:
            width = values.shape[-1]
            widened = torch.cat([values, pad(key_scores[..., None], (0, _EXTRA_CHANNELS - 1))], -1)
            _check_width(self.cache, layer, widened.shape[-1])
            keys, widened = self.cache.update(keys, widened, layer, *args, **kwargs)
            values, key_scores = widened[..., :width], widened[..., width]
        _, groups, gated, _ = query_scores.shape
        planes = self.mask.unflatten(1, (groups, -1))[:, :, :gated]
        planes.add_(bias(query_scores, key_scores, self.gate.eta))
        self.biased = True
        return keys, values


def _enter(attention: nn.Module, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    _check_implementation(attention)
    if MARKS not in kwargs or "attention_mask" not in kwargs:
        raise ValueError(
            f"{type(attention).__name__} was not told which positions are visual: call the model "
            "itself, not its layers, and use one that passes keyword arguments on to its attention"
        )
    _check_sources(attention)
    kwargs = dict(kwargs)
    cache = kwargs.pop("past_key_values", kwargs.get("cache"))
    if cache is not None and (not isinstance(cache, Cache) or isinstance(cache, QuantizedCache)):
        raise ValueError(
            f"RAVE cannot keep its scores in a {type(cache).__name__}: "
            "use a dynamic or a static cache"
        )
    hidden = args[0] if args else kwargs["hidden_states"]
    mask = _additive_mask(attention, hidden, cache, kwargs)
    mask = mask.expand(len(hidden), attention.config.num_attention_heads, hidden.shape[1], -1)
    mask = mask.clone(memory_format=torch.contiguous_format)
    _running.call = call = _Call(attention, kwargs.pop(MARKS).to(hidden.device), mask, cache)
    return args, {**kwargs, "attention_mask": mask, "cache": call}


def _leave(attention: nn.Module, args: Any, output: Any) -> None:
    call, _running.call = getattr(_running, "call", None), None
    if output is not None and call is not None and not call.biased:  # None follows an exception.
        raise ValueError(
            f"RAVE cannot bias {type(attention).__name__}, which does not cache keys of its own: "
            + _LIKE_LLAMA
        )


def _see_queries(source: nn.Module, args: Any, features: Tensor) -> None:
    if (call := getattr(_running, "call", None)) is not None:
        call.queries = call.by_head(args[0], features)


def _see_keys(source: nn.Module, args: Any, features: Tensor) -> None:
    if (call := getattr(_running, "call", None)) is not None:
        call.keys = call.by_head(args[0], features)


def _additive_mask(
    attention: nn.Module, hidden: Tensor, cache: Any, kwargs: dict[str, Any]
) -> Tensor:
    """Gives the mask that the module would have applied, as numbers that end in the axis S."""
    mask = kwargs["attention_mask"]
    if mask is None:
        new = hidden.shape[1]
        total = new if cache is None else cache.get_mask_sizes(new, attention.layer_idx)[0]
        mask = hidden.new_ones(new, total, dtype=torch.bool)
        causal = kwargs.get("is_causal")
        if causal is None:
            causal = getattr(attention, "is_causal", True)
        # With no mask, sdpa is causal from the top left, and eager attention sees everything.
        if causal and new > 1 and attention.config._attn_implementation == "sdpa":
            mask = mask.tril()
    if mask.dtype != torch.bool:
        return mask.to(hidden.device)
    return hidden.new_zeros(mask.shape).masked_fill(~mask.to(hidden.device), -torch.inf)


def _source(attention: nn.Module, names: tuple[str, ...]) -> nn.Module:
    found = [getattr(attention, name, None) for name in names]
    return next(module for module in found if isinstance(module, nn.Module))


def _check_implementation(attention: nn.Module) -> None:
    if (name := attention.config._attn_implementation) not in ("eager", "sdpa"):
        raise ValueError(
            f"RAVE needs attention that takes an additive mask, which {name} does not: "
            'call model.set_attn_implementation("sdpa")'
        )


def _check_sources(attention: nn.Module) -> None:
    # An adapter wraps the hooked module, which would go on showing features without its part.
    for names, hooked in ((_QUERY_SOURCES, _see_queries), (_KEY_SOURCES, _see_keys)):
        if hooked not in _source(attention, names)._forward_hooks.values():
            raise ValueError(
                "a projection or a norm of the attention was replaced after RAVE was attached: "
                "add adapters or quantise first, and call rave.attach last"
            )


def _check_width(cache: Any, layer: int, width: int) -> None:
    held = getattr(cache.layers[layer], "values", None) if layer < len(cache.layers) else None
    if held is not None and held.ndim == 4 and held.shape[-1] != width:
        raise ValueError(
            "this cache was filled or allocated without room for RAVE's scores: "
            "start from a new one, and do not combine a static cache with prefill_chunk_size"
        )
