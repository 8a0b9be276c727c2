"""RAVE: a learned bias on attention to image tokens, for a model that already exists.

For a gated head of width d, with the query q_i and the key k_j taken before RoPE:

    b_ij     = eta × tanh((w_q · q_i) × (w_k · k_j))
    logit_ij = RoPE(q_i) · RoPE(k_j) / √d + visual_j × b_ij + mask_ij

The paper (arXiv 2605.18359) is known to us by its abstract: a bias that depends on the pair, comes
from features before RoPE, is added before the softmax and touches visual keys only. The formula,
the start at w_q = 0 and the choice of heads are ours. docs/rave.md is the manual.

    gates = rave.attach(model)
    ...  # Train the model, or only gates.parameters().
    rave.save(model, "rave.safetensors")
    rave.detach(model)
"""

from ._attach import attach, detach
from ._files import load, save

__all__ = ["attach", "detach", "load", "save"]
