"""Convert a Llama-architecture Hugging Face model to a Q8_0 GGUF file, without PyTorch.

    python .ci/make_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct smollm2-135m.gguf

It knows what the SmolLM2 family needs: bfloat16 weights, plain rotary embeddings and
SmolLM's byte-level BPE. For other models, use llama.cpp's convert_hf_to_gguf.py.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from huggingface_hub import snapshot_download
from numpy.typing import NDArray

Config = dict[str, Any]
Tensor = NDArray[np.float32]

Q8_0 = gguf.GGMLQuantizationType.Q8_0


def add_architecture(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_add_bos_token(False)
    # The merges, the special tokens' ids and the chat template.
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def read_weights(folder: Path) -> Iterator[tuple[str, Tensor]]:
    for shard in sorted(folder.glob("*.safetensors")):
        for name, tensor in SafetensorsLocal(shard).tensors.items():
            if tensor.dtype != "BF16":
                raise SystemExit(f"{name} is {tensor.dtype}; only BF16 weights are supported")
            # A bfloat16 is the upper half of a float32.
            bits = tensor.mmap_bytes().view("<u2").astype(np.uint32) << 16
            yield name, bits.view(np.float32).reshape(tensor.shape)


def interleave(weight: Tensor, heads: int) -> Tensor:
    """Reorder each head's rows: transformers rotates pairs (i, i + d/2), llama.cpp (2i, 2i + 1)."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: Config) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, weight in read_weights(folder):
        name = names.get_name(source, try_suffixes=[".weight"])
        if name is None:
            raise SystemExit(f"{source} has no place in llama.cpp's Llama")
        if name.endswith("attn_q.weight"):
            weight = interleave(weight, config["num_attention_heads"])
        elif name.endswith("attn_k.weight"):
            weight = interleave(weight, config["num_key_value_heads"])
        if weight.ndim == 1:
            writer.add_tensor(name, weight)
        else:
            writer.add_tensor(name, gguf.quantize(weight, Q8_0), raw_dtype=Q8_0)


def convert(repo: str, out: Path) -> None:
    files = ["config.json", "tokenizer*.json", "chat_template.jinja", "model*.safetensors"]
    folder = Path(snapshot_download(repo, allow_patterns=files))
    config = json.loads((folder / "config.json").read_bytes())
    if config["model_type"] != "llama" or config.get("rope_scaling"):
        raise SystemExit(f"{repo} is not a plain Llama; try llama.cpp's convert_hf_to_gguf.py")

    partial = out.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_name(repo)
    add_architecture(writer, config)
    add_tokenizer(writer, folder)
    add_weights(writer, folder, config)

    out.parent.mkdir(parents=True, exist_ok=True)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Convert a SmolLM2-like model to Q8_0 GGUF.")
    parser.add_argument("repo", help="a Hugging Face repository, as OWNER/NAME")
    parser.add_argument("out", type=Path, help="the GGUF file to write")
    args = parser.parse_args()
    convert(args.repo, args.out)
