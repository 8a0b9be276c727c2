"""Where the spans of a batch lie, and the positions that their slots take."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from ._config import GapConfig, side_of

MARK = "<latent>"  # Stands for a whole span in the text of a response.


def due(ids: Tensor, config: GapConfig) -> tuple[Tensor, Tensor]:
    """Gives where the start tokens of ids [B, L] call for a slot, and where for an end token.

    Both are [B, L + 1]: the last column is the token that would come next.
    """
    place = torch.arange(ids.shape[1] + 1, device=ids.device)
    follows_start = pad(ids == config.start_token_id, (1, 0))
    first_slot = torch.where(follows_start, place, -config.slots - 1).cummax(1).values
    return place - first_slot < config.slots, place - first_slot == config.slots


def find_slots(ids: Tensor, mask: Tensor, config: GapConfig, prompt: bool = False) -> Tensor:
    """Gives the slots [B, L], if every span is whole. A `prompt` may end on a start token."""
    ids = ids.masked_fill(mask == 0, -1)
    if not prompt:
        ids = pad(ids, (0, 1), value=-1)  # A span that was cut off then lacks a token.
    slots, ends = (each[:, :-1] for each in due(ids, config))
    wrong = (slots != (ids == config.slot_token_id)) | (ends != (ids == config.end_token_id))
    wrong[:, -1] |= slots[:, -1]
    if wrong.any():
        row, column = wrong.nonzero()[0].tolist()
        raise ValueError(
            f"row {row} has a broken span at token {column}: a span is a start token, "
            f"{config.slots} slots and an end token, and must not be truncated"
        )
    return slots[:, : mask.shape[1]]


def grid_shifts(slots: Tensor, count: int) -> Tensor:
    """Gives what to add [3, B, L] to (time, row, column) positions that took slots for text.

    A span's `count` slots then lie as an image's patches do, and text resumes one side further on.
    """
    side = side_of(count)
    earlier = slots.cumsum(1) - slots.long()
    spans, slot = earlier // count, earlier % count
    cell = torch.stack([torch.zeros_like(slot), slot // side, slot % side])
    return cell - slot - spans * (count - side)
