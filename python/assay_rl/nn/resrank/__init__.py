"""ResRank (arXiv 2604.22180): listwise reranking at one input position for each passage.

An encoder turns each passage into one vector. A causal reranker reads the query and those vectors,
and scores them all in one pass, with nothing generated. docs/resrank.md is the manual.
"""

from assay_rl.nn.resrank._lists import read_pairs, read_run
from assay_rl.nn.resrank._losses import rank_loss, retrieval_loss
from assay_rl.nn.resrank._model import ResRankConfig, ResRankModel
from assay_rl.nn.resrank._processor import ResRankProcessor
from assay_rl.nn.resrank._ranker import Ranker
from assay_rl.nn.resrank._trainer import ResRankTrainer

__all__ = [
    "Ranker",
    "ResRankConfig",
    "ResRankModel",
    "ResRankProcessor",
    "ResRankTrainer",
    "rank_loss",
    "read_pairs",
    "read_run",
    "retrieval_loss",
]
