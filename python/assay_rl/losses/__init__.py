"""Training objectives, as PyTorch functions and modules. docs/objectives.md is the manual.

Shapes are written with B for rows, T for tokens and D for a vector's width.
"""

from assay_rl._extras import require_torch

require_torch(__name__)

from assay_rl.losses._calibration import calibration_loss  # noqa: E402
from assay_rl.losses._distillation import distillation_loss  # noqa: E402

__all__ = [
    "calibration_loss",
    "distillation_loss",
]
