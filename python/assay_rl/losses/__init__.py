"""Training objectives, as PyTorch functions and modules. docs/objectives.md is the manual.

Shapes are written with B for rows, T for tokens and D for a vector's width.
"""

from assay_rl._extras import require_torch

require_torch(__name__)
