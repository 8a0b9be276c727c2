"""Turns queries and passages into a ResRank model's inputs, with a tokeniser for each part."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoTokenizer

_FILE = "resrank_processor.json"
_TOKENIZERS = ("encoder_tokenizer", "reranker_tokenizer")


@dataclass(frozen=True)
class ResRankProcessor:
    """Collates rows of `query`, `passages` and, for training, `labels`.

    It pads on the right whatever the tokenisers say, and needs no padding token. A special token's
    name in a query or a passage is read as plain text.

    Args:
        instruction: What the reranker reads first.
        query_prefix: What the encoder expects before a query, such as E5's "query: ".
        passage_prefix: The same for a passage.
        max_query: The tokens of a query that are read. The rest is dropped.
        max_passage: The same for a passage.
    """

    encoder_tokenizer: Any
    reranker_tokenizer: Any
    instruction: str = "Rank the passages by how well they answer the query."
    query_prefix: str = ""
    passage_prefix: str = ""
    max_query: int = 128
    max_passage: int = 512

    def __post_init__(self) -> None:
        if min(self.max_query, self.max_passage) < 4:
            raise ValueError("max_query and max_passage count tokens: give 4 or more")
        if self._end is None:
            raise ValueError("the reranker's tokeniser has no end token: set its eos_token")

    @property
    def _end(self) -> Any:
        end = self.reranker_tokenizer.eos_token_id
        return self.reranker_tokenizer.sep_token_id if end is None else end

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        """Gives the model's arguments. A passage that several lists hold is encoded once."""
        batch, passages = self._layout(rows)
        texts = [self.passage_prefix + passage for passage in passages]
        batch["passage_ids"], batch["passage_mask"] = self.tokens(texts, self.max_passage)
        return batch

    def _layout(self, rows: Sequence[Mapping[str, Any]]) -> tuple[dict[str, Tensor], list[str]]:
        """Gives the arguments but for the passages', and the passages that `lists` counts."""
        for row in rows:
            _check(row)
        tokenizer, queries = self.reranker_tokenizer, [row["query"] for row in rows]
        begin = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
        begin += _tokenize(tokenizer, [self.instruction + "\n"], None, special=False)[0]
        asked = _tokenize(tokenizer, queries, self.max_query, special=False)
        number: dict[str, int] = {}
        lists = [[number.setdefault(p, len(number)) for p in row["passages"]] for row in rows]
        end = [self._end]
        ids = [begin + q + end * len(own) + q + end for q, own in zip(asked, lists, strict=True)]

        batch = {"starts": torch.tensor([len(begin) + len(query) for query in asked])}
        batch["lists"] = _pad(lists, -1)
        batch["input_ids"], batch["attention_mask"] = _pad_with_mask(ids, self._end)
        queries = [self.query_prefix + query for query in queries]
        batch["query_ids"], batch["query_mask"] = self.tokens(queries, self.max_query)
        if labelled := [row["labels"] for row in rows if row.get("labels") is not None]:
            if len(labelled) < len(rows):
                raise ValueError("only some rows have labels: give them to all or to none")
            batch["labels"] = _pad(labelled, 0, torch.float32)
        return batch, list(number)

    def tokens(self, texts: Sequence[str], limit: int) -> tuple[Tensor, Tensor]:
        """Gives the ids and the mask that the model's `encode` takes."""
        tokenizer = self.encoder_tokenizer
        ids = _tokenize(tokenizer, texts, min(limit, tokenizer.model_max_length), special=True)
        filler = tokenizer.pad_token_id or 0
        return _pad_with_mask([each or [filler] for each in ids], filler)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        for name in _TOKENIZERS:
            settings.pop(name).save_pretrained(Path(folder, name))
        Path(folder, _FILE).write_text(json.dumps(settings, indent=2) + "\n", "utf-8")

    @classmethod
    def from_pretrained(cls, folder: str | os.PathLike[str]) -> "ResRankProcessor":
        """Reads a local folder."""
        if not Path(folder, _FILE).is_file():
            raise ValueError(f"{folder} has no {_FILE}: name a folder that ResRank was saved in")
        tokenizers = [AutoTokenizer.from_pretrained(Path(folder, name)) for name in _TOKENIZERS]
        return cls(*tokenizers, **json.loads(Path(folder, _FILE).read_bytes()))


def _check(row: Mapping[str, Any]) -> None:
    query, passages, labels = row.get("query"), row.get("passages"), row.get("labels")
    if not isinstance(query, str):
        raise ValueError("a row needs a query that is text")
    if not isinstance(passages, list | tuple) or not all(isinstance(p, str) for p in passages):
        raise ValueError(f"the passages of {query[:60]!r} must be a list of texts")
    if labels is not None and (
        len(labels) != len(passages)
        or not all(isinstance(label, Real) and math.isfinite(label) for label in labels)
    ):
        raise ValueError(f"the labels of {query[:60]!r} must be one finite number for each passage")


def _tokenize(
    tokenizer: Any, texts: Sequence[str], limit: int | None, special: bool
) -> list[list[int]]:
    if not texts:
        return []
    ids: list[list[int]] = tokenizer(
        [text.encode(errors="replace").decode() for text in texts],  # JSON allows lone surrogates.
        add_special_tokens=special,
        split_special_tokens=True,
        truncation=limit is not None,
        max_length=limit,
    )["input_ids"]
    return ids


def _pad(rows: Sequence[Sequence[float]], filler: int, dtype: torch.dtype = torch.long) -> Tensor:
    width = max(map(len, rows), default=0)
    padded = [[*row, *[filler] * (width - len(row))] for row in rows]
    return torch.tensor(padded, dtype=dtype).view(len(rows), width)


def _pad_with_mask(rows: list[list[int]], filler: int) -> tuple[Tensor, Tensor]:
    return _pad(rows, filler), _pad([[1] * len(row) for row in rows], 0)
