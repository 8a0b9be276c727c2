"""Read a model as Hugging Face stores it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gguf import TokenType
from gguf.utility import SafetensorsLocal
from huggingface_hub import snapshot_download
from numpy.typing import NDArray

Tensor = NDArray[np.float32]


class Checkpoint:
    def __init__(self, repo: str) -> None:
        files = ["config.json", "tokenizer*.json", "chat_template.jinja", "model*.safetensors"]
        self.folder = Path(repo)
        if not self.folder.is_dir():
            self.folder = Path(snapshot_download(repo, allow_patterns=[*files, "1_Pooling/*"]))
        self.config: dict[str, Any] = json.loads((self.folder / "config.json").read_bytes())

    def vocabulary(self) -> dict[str, TokenType]:
        """Return the tokens in order of id, each with its type."""
        tokenizer = json.loads((self.folder / "tokenizer.json").read_bytes())
        added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
        ids = tokenizer["model"]["vocab"] | added
        return {
            token: TokenType.CONTROL if token in added else TokenType.NORMAL
            for token in sorted(ids, key=ids.get)
        }

    def weights(self) -> Iterator[tuple[str, Tensor]]:
        for shard in sorted(self.folder.glob("*.safetensors")):
            for name, tensor in SafetensorsLocal(shard).tensors.items():
                if name.endswith(".position_ids"):  # 0, 1, 2 and so on: no weight
                    continue
                if tensor.dtype == "F32":
                    bits = tensor.mmap_bytes().view("<u4")
                elif tensor.dtype == "BF16":  # the upper half of a float32
                    bits = tensor.mmap_bytes().view("<u2").astype(np.uint32) << 16
                else:
                    raise SystemExit(f"{name} is {tensor.dtype}; only F32 and BF16 are supported")
                yield name, bits.view(np.float32).reshape(tensor.shape)
