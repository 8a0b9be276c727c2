"""GAP (arXiv 2605.12374): a decoder that reasons in image-like latents. See docs/gap.md.

A response may hold spans: a start token, T slots and an end token. In training the slots hold
the vision embeddings of an auxiliary image, which a head learns to predict one step ahead, within
their principal subspace. In generation the head's predictions fill the slots.

The released code warns and goes on when the subspace, a pass rate, an image or a slot's target is
absent. Here each is an error. Its scheduled sampling, which is off by default, is left out.

Importing this package lets transformers' Auto classes load what `GapForCausalLM` saved.
"""

from transformers import AutoConfig, AutoModelForCausalLM

from ._collator import GapCollator
from ._config import GapConfig
from ._difficulty import apply_difficulty
from ._head import LatentHead, latent_loss
from ._model import GapForCausalLM
from ._norms import measure_norms
from ._probe import probe_latents
from ._subspace import Subspace, fit_subspace
from ._vision import encode_images

__all__ = [
    "GapCollator",
    "GapConfig",
    "GapForCausalLM",
    "LatentHead",
    "Subspace",
    "apply_difficulty",
    "encode_images",
    "fit_subspace",
    "latent_loss",
    "measure_norms",
    "probe_latents",
]

AutoConfig.register(GapConfig.model_type, GapConfig)
AutoModelForCausalLM.register(GapConfig, GapForCausalLM)
