"""An uncased BERT at full precision: a cross-encoder, or a sentence-transformers model.

A cross-encoder keeps the pooler, which llama.cpp runs before the classifier if the file has one.
Its scores still differ from those of transformers, since llama.cpp gives the document the query's
token type.
"""

import json

import gguf

from .checkpoint import Checkpoint

HEAD = {"pooler.dense": "cls", "classifier": "cls.output"}


def add_model(writer: gguf.GGUFWriter, model: Checkpoint) -> None:
    if classifies(model):
        writer.add_classifier_output_labels(list(model.config["id2label"].values()))
    elif pools_by_mean(model):
        writer.add_pooling_type(gguf.PoolingType.MEAN)
    else:
        raise SystemExit("this BERT needs llama.cpp's convert_hf_to_gguf.py")
    add_architecture(writer, model)
    add_tokenizer(writer, model)
    add_weights(writer, model)


def classifies(model: Checkpoint) -> bool:
    return bool(model.config["architectures"] == ["BertForSequenceClassification"])


def pools_by_mean(model: Checkpoint) -> bool:
    path = model.folder / "1_Pooling" / "config.json"
    pooling = json.loads(path.read_bytes()) if path.exists() else {}
    return bool(pooling.get("pooling_mode_mean_tokens") or pooling.get("pooling_mode") == "mean")


def add_architecture(writer: gguf.GGUFWriter, model: Checkpoint) -> None:
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_layer_norm_eps(model.config["layer_norm_eps"])
    writer.add_causal_attention(False)


def respell(piece: str) -> str:
    """WordPiece marks a piece that continues a word; llama.cpp marks one that starts it."""
    return piece.removeprefix("##") if piece.startswith("##") else "▁" + piece


def add_tokenizer(writer: gguf.GGUFWriter, model: Checkpoint) -> None:
    vocabulary = model.vocabulary()
    writer.add_tokenizer_model("bert")
    writer.add_token_list(
        [t if kind == gguf.TokenType.CONTROL else respell(t) for t, kind in vocabulary.items()]
    )
    writer.add_token_types(list(vocabulary.values()))
    writer.add_token_type_count(model.config["type_vocab_size"])
    # The server frames a pair as BOS query EOS SEP document EOS, less the tokens that are off.
    tokens = list(vocabulary)
    writer.add_bos_token_id(tokens.index("[CLS]"))
    writer.add_eos_token_id(tokens.index("[SEP]"))
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
    writer.add_add_sep_token(False)


def add_weights(writer: gguf.GGUFWriter, model: Checkpoint) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, model.config["num_hidden_layers"])
    for source, weight in model.weights():
        module, _, kind = source.removeprefix("bert.").rpartition(".")
        if module in HEAD and not classifies(model):
            continue
        name = HEAD.get(module) or names.get_name(module)
        if name is None:
            raise SystemExit(f"{source} has no place in llama.cpp's BERT")
        writer.add_tensor(f"{name}.{kind}", weight)
