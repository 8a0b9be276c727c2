"""QGS (arXiv 2605.25514): ranks search results from a user's history and the query just typed.

A linear recurrence encodes past (query, clicked item) pairs. Its output and the new query predict
the next item, and a tower adds attention over groups of engineered features to give a click logit.

No code was published, and the outline is known from summaries. The decay, norms, sizes and
constants are ours, as is each departure that a module here names. docs/qgs.md is the manual.
"""

from transformers import AutoConfig, AutoModel

from assay_rl.nn.qgs._collator import Collator
from assay_rl.nn.qgs._config import QGSConfig
from assay_rl.nn.qgs._gauc import gauc
from assay_rl.nn.qgs._log import Log, Result, Search, Window
from assay_rl.nn.qgs._model import QGSModel
from assay_rl.nn.qgs._ranker import Ranker
from assay_rl.nn.qgs._reader import read_log

AutoConfig.register(QGSConfig.model_type, QGSConfig, exist_ok=True)
AutoModel.register(QGSConfig, QGSModel, exist_ok=True)

__all__ = [
    "Collator",
    "Log",
    "QGSConfig",
    "QGSModel",
    "Ranker",
    "Result",
    "Search",
    "Window",
    "gauc",
    "read_log",
]
