"""Training objectives, as PyTorch functions and modules. docs/objectives.md is the manual.

Shapes are written with B for rows, T for tokens and D for a vector's width.
"""

from assay_rl._extras import require_torch

require_torch(__name__)

from assay_rl.losses._calibration import calibration_loss  # noqa: E402
from assay_rl.losses._clipo import CLIPO, ContrastiveHead  # noqa: E402
from assay_rl.losses._clipped import ETR, clipped_loss  # noqa: E402
from assay_rl.losses._conspo import ConSPO  # noqa: E402
from assay_rl.losses._debias import BiasProbe, debiased_preference_loss  # noqa: E402
from assay_rl.losses._diffusion import MaskedDiffusion  # noqa: E402
from assay_rl.losses._diffusion_loss import DiffusionNoise, masked_diffusion_loss  # noqa: E402
from assay_rl.losses._distillation import distillation_loss  # noqa: E402
from assay_rl.losses._stepwise import Stepwise  # noqa: E402

__all__ = [
    "CLIPO",
    "ETR",
    "BiasProbe",
    "ConSPO",
    "ContrastiveHead",
    "DiffusionNoise",
    "MaskedDiffusion",
    "Stepwise",
    "calibration_loss",
    "clipped_loss",
    "debiased_preference_loss",
    "distillation_loss",
    "masked_diffusion_loss",
]
