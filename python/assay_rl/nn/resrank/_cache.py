"""Keeps texts' vectors for as long as the encoder that made them stays as it was."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

_SAMPLES = 16  # of each weight tensor


class VectorCache:
    """Holds up to `size` vectors, and drops those unused for longest."""

    def __init__(self, size: int) -> None:
        if size < 0:
            raise ValueError(f"the cache's size is {size}: give a number of passages, or 0")
        self._size = size
        self._version: object = None
        self._vectors: OrderedDict[bytes, Tensor] = OrderedDict()

    def get(
        self, texts: Sequence[str], version: object, encode: Callable[[list[str]], Tensor]
    ) -> list[Tensor]:
        """Gives each text's vector, and encodes those not held. A new `version` drops them all."""
        if version != self._version:
            self._version = version
            self._vectors.clear()
        keys = [hashlib.sha256(text.encode(errors="replace")).digest() for text in texts]
        if new := {k: text for k, text in zip(keys, texts, strict=True) if k not in self._vectors}:
            # A row that was not copied would keep its whole batch in memory.
            rows = map(torch.clone, encode(list(new.values())))
            self._vectors.update(zip(new, rows, strict=True))
        found = [self._vectors[key] for key in keys]
        for key in keys:
            self._vectors.move_to_end(key)
        while len(self._vectors) > self._size:
            self._vectors.popitem(last=False)
        return found


def version_of(module: nn.Module) -> object:
    """Gives a value that changes with the module's weights, and is cheap enough for every call.

    PyTorch counts the writes to a tensor, but not those through `.data` or by a fused optimiser.
    Those show in a sample of each tensor's values.
    """
    weights = [weight.detach() for weight in module.parameters()]
    writes = [(w.data_ptr(), 0 if w.is_inference() else w._version) for w in weights]
    sample = [w.flatten()[:: 1 + w.numel() // _SAMPLES] for w in weights]
    return writes, torch.cat(sample).tolist()
