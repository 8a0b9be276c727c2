"""Tiny random parts for ResRank's tests."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from assay_rl.nn.resrank import ResRankModel, ResRankProcessor

COLOURS = ["red", "green", "blue", "pink", "grey", "gold"]
WORDS = ["?", "<end>", "rank", "the", "fox", "owl", *COLOURS]


def tokenizer():
    """It pads on the left, and has nothing to pad with."""
    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "?"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    return PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>", padding_side="left")


def part(kind, width, attention="sdpa"):
    sizes = {"hidden_size": width, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"vocab_size": len(WORDS), "max_position_embeddings": 128, "initializer_range": 0.2}
    if kind != "gpt2":
        sizes |= {"intermediate_size": 16, "num_key_value_heads": 1, "head_dim": 8}
    config = AutoConfig.for_model(kind, **sizes, bos_token_id=None, eos_token_id=1)
    return AutoModel.from_config(config, attn_implementation=attention)


def tiny(encoder="bert", reranker="llama", width=24, attention="sdpa", **settings):
    torch.manual_seed(0)
    parts = part(encoder, 16, attention), part(reranker, width, attention)
    processor = ResRankProcessor(tokenizer(), tokenizer(), "rank the", max_passage=32, max_query=8)
    return ResRankModel.from_parts(*parts, **settings), processor
