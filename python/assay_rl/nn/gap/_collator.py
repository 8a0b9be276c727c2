"""Turns rows of text and images into the batches that a GAP model trains on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ._config import GapConfig
from ._model import IGNORED
from ._spans import MARK
from ._vision import Folder, open_image, sees, span_pixels

_PARSER = re.compile(r"<parser>(?:(?!<parser>).)*?</parser>", re.DOTALL)


@dataclass(frozen=True)
class GapCollator:
    """A data collator for a wrapped Qwen2.5-VL. It is also a function of a list of rows.

    A row has a `prompt` after its chat template, with one image token for each of its `images`,
    and a `response` with `<latent>` for each of its `auxiliary_images`. An image is a Pillow image
    or a path within `folder`. Only the response, and an end-of-text token after it, are labelled.
    Unless `keep_parser`, the response loses its `<parser>…</parser>` passages.

    Rows without a response give a batch for `generate`. Padding is on the left.
    """

    config: GapConfig
    tokenizer: Any
    image_processor: Any
    folder: Folder = "."
    keep_parser: bool = True

    def __post_init__(self) -> None:
        if not sees(self.config.decoder):
            raise ValueError("GapCollator is for Qwen2.5-VL: give another decoder its latents")
        if self.tokenizer.eos_token_id is None:
            raise ValueError("the tokenizer has no eos_token: set the one that ends a response")

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        training = any(row.get("response") is not None for row in rows)
        parts: dict[str, list[Tensor]] = {}
        for index, row in enumerate(rows):
            try:
                example = self._example(row, training)
            except ValueError as error:
                raise ValueError(f"row {row.get('id', index)!r}: {error}") from error
            for name, part in example.items():
                parts.setdefault(name, []).append(part)
        pads = {"input_ids": self.tokenizer.eos_token_id, "attention_mask": 0, "labels": IGNORED}
        return {
            name: pad_sequence(each, True, pads[name], "left") if name in pads else torch.cat(each)
            for name, each in parts.items()
        }

    def _example(self, row: Mapping[str, Any], training: bool) -> dict[str, Tensor]:
        example: dict[str, Tensor] = {}
        sizes = []
        if images := self._images(row, "images"):
            example |= self.image_processor(images=images, return_tensors="pt")
            patches = example["image_grid_thw"].prod(1)
            sizes = (patches // self.image_processor.merge_size**2).tolist()
        ids = self._prompt(_text(row, "prompt"), sizes)
        if training:
            auxiliary = self._images(row, "auxiliary_images")
            response = self._response(_text(row, "response"), len(auxiliary))
            example["labels"] = torch.tensor([IGNORED] * len(ids) + response)
            ids += response
            if auxiliary:
                pixels = span_pixels(self.image_processor, auxiliary, self.config.slots)
                example["auxiliary_pixel_values"] = pixels
        tokens = torch.tensor(ids)
        return example | {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}

    def _images(self, row: Mapping[str, Any], field: str) -> list[Any]:
        if not isinstance(images := row.get(field) or [], list | tuple):
            raise ValueError(f"{field} must be a list, even of one image")
        return [open_image(image, self.folder) for image in images]

    def _prompt(self, text: str, sizes: list[int]) -> list[int]:
        ids, image = self._tokens(text), self.config.decoder.image_token_id
        if not ids:
            raise ValueError("the prompt is empty")
        if ids.count(image) != len(sizes):
            raise ValueError(
                f"the prompt has {ids.count(image)} image tokens for {len(sizes)} images: it needs "
                "one for each, as the chat template writes it"
            )
        size = iter(sizes)
        return [token for token in ids for _ in range(next(size) if token == image else 1)]

    def _response(self, text: str, images: int) -> list[int]:
        first, *rest = (text if self.keep_parser else _PARSER.sub("", text)).split(MARK)
        if len(rest) != images:
            raise ValueError(
                f"the response has {len(rest)} of {MARK} for {images} auxiliary_images: it needs "
                "one for each"
            )
        config, eos = self.config, self.tokenizer.eos_token_id
        span = [config.start_token_id, *[config.slot_token_id] * config.slots, config.end_token_id]
        ids = self._tokens(first) + [t for piece in rest for t in span + self._tokens(piece)]
        return ids if ids[-1:] == [eos] else [*ids, eos]

    def _tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))


def _text(row: Mapping[str, Any], field: str) -> str:
    if not isinstance(text := row.get(field), str):
        raise ValueError(f"{field} must be text; under Trainer, set remove_unused_columns=False")
    return text
