"""SiameseNorm: two residual streams that share every attention and MLP.

`SiameseNormBlock` and `SiameseNormOutput` go around layers of your own. The other classes are
models for transformers, which importing this package registers with its Auto classes.
docs/siamesenorm.md is the manual.
"""

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
)

from assay_rl.nn.siamesenorm._block import SiameseNormBlock, SiameseNormOutput
from assay_rl.nn.siamesenorm._config import SiameseNormConfig
from assay_rl.nn.siamesenorm._model import (
    SiameseNormForCausalLM,
    SiameseNormForSequenceClassification,
    SiameseNormModel,
)

__all__ = [
    "SiameseNormBlock",
    "SiameseNormConfig",
    "SiameseNormForCausalLM",
    "SiameseNormForSequenceClassification",
    "SiameseNormModel",
    "SiameseNormOutput",
]

AutoConfig.register(SiameseNormConfig.model_type, SiameseNormConfig)
AutoModel.register(SiameseNormConfig, SiameseNormModel)
AutoModelForCausalLM.register(SiameseNormConfig, SiameseNormForCausalLM)
AutoModelForSequenceClassification.register(SiameseNormConfig, SiameseNormForSequenceClassification)
