"""A Llama with plain rotary embeddings and SmolLM's byte-level BPE, at Q8_0."""

import gguf

from .checkpoint import Checkpoint, Tensor

Q8_0 = gguf.GGMLQuantizationType.Q8_0


def add_model(writer: gguf.GGUFWriter, model: Checkpoint) -> None:
    if model.config.get("rope_scaling"):
        raise SystemExit("scaled rotary embeddings need llama.cpp's convert_hf_to_gguf.py")
    add_architecture(writer, model)
    add_tokenizer(writer, model)
    add_weights(writer, model)


def add_architecture(writer: gguf.GGUFWriter, model: Checkpoint) -> None:
    config = model.config
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, model: Checkpoint) -> None:
    vocabulary = model.vocabulary()
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(list(vocabulary))
    writer.add_token_types(list(vocabulary.values()))
    writer.add_add_bos_token(False)
    # The merges, the special tokens' ids and the chat template.
    gguf.SpecialVocab(model.folder, load_merges=True).add_to_gguf(writer)


def interleave(weight: Tensor, heads: int) -> Tensor:
    """Reorder each head's rows: transformers rotates pairs (i, i + d/2), llama.cpp (2i, 2i + 1)."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def add_weights(writer: gguf.GGUFWriter, model: Checkpoint) -> None:
    config = model.config
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, weight in model.weights():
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
