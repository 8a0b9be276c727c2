import argparse
from pathlib import Path

import gguf

from . import bert, llama
from .checkpoint import Checkpoint

ARCHITECTURES = {"bert": bert.add_model, "llama": llama.add_model}


def convert(repo: str, out: Path) -> None:
    model = Checkpoint(repo)
    config = model.config
    architecture = config["model_type"]
    if architecture not in ARCHITECTURES:
        raise SystemExit(f"{repo} is a {architecture}; try llama.cpp's convert_hf_to_gguf.py")

    partial = out.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, architecture)
    writer.add_name(repo)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    ARCHITECTURES[architecture](writer, model)

    out.parent.mkdir(parents=True, exist_ok=True)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Convert a SmolLM2 or a small BERT to GGUF.")
    parser.add_argument("repo", help="a Hugging Face repository, as OWNER/NAME, or a folder")
    parser.add_argument("out", type=Path, help="the GGUF file to write")
    args = parser.parse_args()
    convert(args.repo, args.out)
