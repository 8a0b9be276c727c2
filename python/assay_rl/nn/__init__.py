"""Model layers for policies, judges and rerankers. docs/layers.md is the manual."""

from assay_rl._extras import require_torch

require_torch(__name__, "transformers")
