"""InfoNCE between predicted and clicked items, with the batch's other clicks as negatives.

Ours: clicks are dealt in turn into pools of bounded size, as one matrix over the whole batch would
make training quadratic in length again. Two clicks of one search are not each other's negatives.
"""

import torch
from torch import Tensor
from torch.nn import functional

from assay_rl.losses._masks import masked_mean, widen


def next_item_loss(
    predicted: Tensor,
    clicked: Tensor,
    items: Tensor,
    searches: Tensor,
    temperature: float,
    pool_size: int,
) -> Tensor:
    """Gives the mean loss of N clicks [N, D], or 0 for none. The ids [N] say which are the same."""
    pools = max(-(-len(items) // pool_size), 1)
    size = -(-len(items) // pools)

    def deal(rows: Tensor) -> Tensor:
        padded = functional.pad(rows, (0, 0, 0, pools * size - len(rows)))
        return padded.unflatten(0, (size, pools)).transpose(0, 1)

    predicted, clicked = (
        deal(functional.normalize(widen(vectors), dim=-1)) for vectors in (predicted, clicked)
    )
    real = deal(torch.ones_like(items, dtype=torch.bool)[:, None])
    items, searches = deal(items[:, None]), deal(searches[:, None])
    negative = real.mT & (items != items.mT) & (searches != searches.mT)
    own = torch.eye(size, dtype=torch.bool, device=items.device)
    logits = widen((predicted / temperature) @ clicked.mT).where(negative | own, -torch.inf)
    return masked_mean(-logits.log_softmax(-1).diagonal(dim1=1, dim2=2), real[..., 0])
