"""Images: reading them, and Qwen2.5-VL's vision tower and positions."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ._config import side_of

Folder = str | os.PathLike[str]


def sees(config: Any) -> bool:
    """Reports whether a decoder has a vision tower and grid positions that we can drive."""
    return bool(config.model_type == "qwen2_5_vl")


def open_image(image: Any, folder: Folder) -> Any:
    """Gives a Pillow image, or the file at a path within `folder`, upright, in RGB and on white."""
    from PIL import Image, ImageOps

    def decoded(opened: Any) -> Any:
        upright = ImageOps.exif_transpose(opened).convert("RGBA")
        white = Image.new("RGBA", upright.size, "white")
        return Image.alpha_composite(white, upright).convert("RGB")

    try:
        if isinstance(image, Image.Image):
            return decoded(image)
        if not isinstance(image, str | os.PathLike):
            raise ValueError("give a path or a Pillow image")
        root = Path(folder).resolve()
        if not (path := (root / image).resolve()).is_relative_to(root):
            raise ValueError(f"it is outside {root}, so set folder to where the images are")
        with Image.open(path) as opened:
            return decoded(opened)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"cannot read the image {image!r:.200}: {error}") from error


def span_pixels(processor: Any, images: Sequence[Any], slots: int) -> Tensor:
    """Gives the patches [S, P, C] of opened images, each resized to make `slots` embeddings."""
    side = processor.patch_size * processor.merge_size * side_of(slots)
    squares = [image.resize((side, side)) for image in images]
    patches = processor(images=squares, do_resize=False, return_tensors="pt")["pixel_values"]
    return patches.unflatten(0, (len(squares), -1))


@torch.no_grad()  # type: ignore[untyped-decorator, unused-ignore]
def image_features(decoder: Any, pixels: Tensor, grids: Tensor | None) -> Tensor:
    """Gives the embeddings [N, d] of all the images, one after another."""
    _require_tower(decoder)
    if grids is None:
        raise ValueError("pixel_values needs image_grid_thw: pass all that the processor gave")
    return torch.cat(decoder.get_image_features(pixels, grids, return_dict=True).pooler_output)


def span_features(decoder: Any, pixels: Tensor, slots: int) -> Tensor:
    """Gives the targets [S, T, d] for what `span_pixels` gave."""
    _require_tower(decoder)
    side = decoder.config.vision_config.spatial_merge_size * side_of(slots)
    if pixels.ndim != 3 or pixels.shape[1] != side**2:
        raise ValueError(
            f"auxiliary_pixel_values is {list(pixels.shape)}, but {slots} slots need "
            f"[spans, {side**2}, channels]: make it with GapCollator"
        )
    grids = torch.tensor([[1, side, side]] * len(pixels), device=pixels.device)
    return image_features(decoder, pixels.flatten(0, 1), grids).unflatten(0, (-1, slots))


def encode_images(
    decoder: Any, image_processor: Any, images: Sequence[Any], slots: int = 36, folder: Folder = "."
) -> Tensor:
    """Gives the targets [S, T, d] that Qwen2.5-VL's tower makes of auxiliary images.

    An image is a Pillow image or a path within `folder`.
    """
    if isinstance(images, str) or not images:
        raise ValueError("images must be a list of one or more paths or Pillow images")
    pixels = span_pixels(image_processor, [open_image(each, folder) for each in images], slots)
    return span_features(decoder, pixels.to(decoder.device), slots)


def text_positions(decoder: Any, ids: Tensor, mask: Tensor, grids: Tensor | None) -> Tensor:
    """Gives the decoder's own positions, with slots as text: [B, L], or [3, B, L] if it sees."""
    if not sees(decoder.config):
        return (mask.long().cumsum(1) - 1).clamp(min=0)
    kinds = (ids == decoder.config.image_token_id).int()
    if grids is None and kinds.any():
        raise ValueError("image tokens need image_grid_thw: pass all that the processor gave")
    return decoder.model.get_rope_index(ids, kinds, image_grid_thw=grids, attention_mask=mask)[0]


def _require_tower(decoder: Any) -> None:
    if not sees(decoder.config):
        raise ValueError(
            f"{type(decoder).__name__} is not Qwen2.5-VL, so it takes no pixels here: run your "
            "own encoder, and pass inputs_embeds and latents"
        )
