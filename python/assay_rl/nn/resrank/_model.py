"""The encoder and the reranker as one Hugging Face model.

    e_i = Encoder(passage i)
    h_1 … h_n, g = Reranker([instruction, query, e_1 … e_n, query, EOS]) at the passages and at EOS
    S_i = cos(g, h_i + e_i)

The scales are ours. A language model's last states are far longer than a unit vector, which would
leave the residual nothing to do, so h_i and e_i are both given length 1 before they are added. As
an input, e_i has the length of a typical token's embedding. A linear map joins unequal widths.
`query_vector` is ours too.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel
from transformers.configuration_utils import SubConfigSpec
from transformers.utils import ModelOutput

from assay_rl.losses._masks import masked_mean, widen
from assay_rl.nn.resrank._losses import rank_loss, retrieval_loss

POOLINGS = ("mean", "first", "last")


class ResRankConfig(PreTrainedConfig):  # type: ignore[misc]
    """The two models' configurations, and what joins them.

    Args:
        pooling: Which of the encoder's last states make a vector: "mean", "first" or "last".
        residual: Whether e_i is added to h_i.
        query_vector: Whether the last position holds the encoder's vector of the query in place
            of EOS. It is for a reranker that starts from random weights, and so cannot yet read.
        temperature: τ of both losses.
        retrieval_weight: The weight of L_ret.
        input_norm: The length of a vector in the reranker's input. `from_parts` measures it.
    """

    model_type = "assay_resrank"
    keys_to_ignore_at_inference: ClassVar = ["rank_loss", "retrieval_loss", "norm_ratio"]
    sub_configs_defaults: ClassVar = {
        "encoder_config": SubConfigSpec(config_class=AutoConfig, model_type="bert"),
        "reranker_config": SubConfigSpec(config_class=AutoConfig, model_type="llama"),
    }

    encoder_config: Any = None
    reranker_config: Any = None
    pooling: str = "mean"
    residual: bool = True
    query_vector: bool = False
    temperature: float = 0.05
    retrieval_weight: float = 0.1
    input_norm: float = 1.0

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        if self.pooling not in POOLINGS:
            raise ValueError(f"pooling is {self.pooling!r}: give one of {', '.join(POOLINGS)}")
        if not 0 <= self.retrieval_weight < math.inf:
            raise ValueError(f"retrieval_weight is {self.retrieval_weight}: give 0 or more")
        for part in self.encoder_config, self.reranker_config:
            if part.is_encoder_decoder:
                raise ValueError(
                    f"{part.model_type} has both an encoder and a decoder: "
                    "give a model with one stack, such as BERT, Llama or Qwen"
                )


@dataclass
class ResRankOutput(ModelOutput):  # type: ignore[misc]
    """`scores` is [B, n], with −∞ on padding. `norm_ratio` is |h_i| / |e_i| before scaling."""

    loss: Tensor | None = None
    scores: Tensor | None = None
    rank_loss: Tensor | None = None
    retrieval_loss: Tensor | None = None
    norm_ratio: Tensor | None = None


class ResRankModel(PreTrainedModel):  # type: ignore[misc]
    """Scores the batches that `ResRankProcessor` makes. Begin with `from_parts`."""

    config_class = ResRankConfig
    base_model_prefix = "resrank"
    supports_gradient_checkpointing = True
    _supports_sdpa = True

    def __init__(
        self,
        config: ResRankConfig,
        encoder: PreTrainedModel | None = None,
        reranker: PreTrainedModel | None = None,
    ) -> None:
        super().__init__(config)
        narrow, wide = config.encoder_config.hidden_size, config.reranker_config.hidden_size
        self.encoder = encoder or AutoModel.from_config(config.encoder_config)
        self.reranker = reranker or AutoModel.from_config(config.reranker_config)
        self.projection = nn.Identity() if narrow == wide else nn.Linear(narrow, wide, bias=False)
        self.post_init()

    @classmethod
    def from_parts(
        cls, encoder: PreTrainedModel, reranker: PreTrainedModel, **settings: Any
    ) -> "ResRankModel":
        """Joins two models, less any heads, without copying them. `settings` are the config's."""
        if unknown := settings.keys() - ResRankConfig.__annotations__.keys():
            raise ValueError(f"there is no setting {min(unknown)}: see ResRankConfig")
        encoder, reranker = encoder.base_model, reranker.base_model
        if encoder is reranker:
            raise ValueError("the encoder and the reranker are one object: load the model twice")
        if encoder.dtype != reranker.dtype:
            raise ValueError(
                f"the encoder is {encoder.dtype} and the reranker {reranker.dtype}: "
                "load both with the same dtype, such as dtype=torch.float32"
            )
        table = reranker.get_input_embeddings()
        with torch.no_grad():
            count = table.num_embeddings
            some = torch.arange(0, count, 1 + count // 4096, device=reranker.device)
            settings.setdefault("input_norm", widen(table(some)).norm(dim=-1).median().item())
        parts = {"encoder_config": encoder.config, "reranker_config": reranker.config}
        attention = {name: part._attn_implementation for name, part in parts.items()}
        config = ResRankConfig(**parts, **settings, attn_implementation=attention)
        model: ResRankModel = cls(config, encoder, reranker)
        model.projection.to(reranker.device, reranker.dtype)
        model.eval()
        return model

    def get_input_embeddings(self) -> nn.Module:
        return self.reranker.get_input_embeddings()

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Module:
        """Resizes the reranker's vocabulary. The encoder has the same method for its own."""
        return self.reranker.resize_token_embeddings(*args, **kwargs)

    def encode(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """Gives unit vectors [texts, encoder's width] of texts that are padded on the right."""
        if not len(input_ids):
            width = self.config.encoder_config.hidden_size
            return torch.zeros(0, width, device=input_ids.device)
        _check_length(input_ids, self.encoder, "a text", "lower max_passage or max_query")
        states = self.encoder(input_ids=input_ids, attention_mask=attention_mask, use_cache=False)
        return pool(states.last_hidden_state, attention_mask, self.config.pooling)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        starts: Tensor,
        lists: Tensor,
        query_ids: Tensor,
        query_mask: Tensor,
        passage_ids: Tensor | None = None,
        passage_mask: Tensor | None = None,
        passage_vectors: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> ResRankOutput:
        """Scores B lists, and with `labels` gives the loss too. All padding is on the right.

        Args:
            input_ids: [B, T], the reranker's tokens, with a stand-in for each passage.
            attention_mask: [B, T].
            starts: [B], the position of each list's first passage.
            lists: [B, n], each passage's row among the batch's P, or −1 for padding.
            query_ids: [B, Q], the encoder's tokens of the queries, with `query_mask`.
            passage_ids: [P, L], those of the batch's distinct passages, with `passage_mask`.
            passage_vectors: [P, encoder's width] from `encode`, in place of `passage_ids`.
            labels: [B, n]. Higher is better.
        """
        if (passage_ids is None) == (passage_vectors is None):
            raise ValueError("give either passage_ids or passage_vectors")
        _check_length(input_ids, self.reranker, "a list with its query", "rerank fewer passages")
        config, real = self.config, lists >= 0
        if passage_vectors is None:
            passage_vectors = self.encode(passage_ids, passage_mask)
        vectors = passage_vectors[lists.clamp(min=0)]
        needs_query = config.query_vector or labels is not None
        queries = self.encode(query_ids, query_mask) if needs_query else None

        rows = torch.arange(len(lists), device=lists.device)
        last = attention_mask.sum(1) - 1
        places = starts[:, None] + torch.arange(lists.shape[1], device=lists.device)
        places = torch.where(real, places, 0)
        e, inputs = self._project(vectors), self.get_input_embeddings()(input_ids)
        tokens = (config.input_norm * e).to(inputs.dtype)
        inputs = inputs.index_put(
            (rows[:, None].expand_as(lists)[real], places[real]), tokens[real]
        )
        if config.query_vector:
            token = config.input_norm * self._project(queries)
            inputs = inputs.index_put((rows, last), token.to(inputs.dtype))

        states = self.reranker(inputs_embeds=inputs, attention_mask=attention_mask, use_cache=False)
        h = widen(states.last_hidden_state[rows[:, None], places])
        g = widen(states.last_hidden_state[rows, last])
        scores = score(g, h, e if config.residual else None)
        output = {
            "scores": torch.where(real, scores, -torch.inf),
            "norm_ratio": masked_mean(h.detach().norm(dim=-1), real),
        }
        if labels is not None and queries is not None:
            cosines, tau = (queries[:, None] * vectors).sum(-1), config.temperature
            rank = rank_loss(scores, labels, real, temperature=tau)
            retrieval = retrieval_loss(cosines, labels, real, temperature=tau)
            output["loss"] = rank + config.retrieval_weight * retrieval
            output |= {"rank_loss": rank.detach(), "retrieval_loss": retrieval.detach()}
        return ResRankOutput(**output)

    def _project(self, vectors: Tensor) -> Tensor:
        return _unit(self.projection(vectors.to(self.dtype)))


def pool(states: Tensor, mask: Tensor, pooling: str) -> Tensor:
    """Gives unit vectors [texts, d] from states [texts, L, d] that are padded on the right."""
    if pooling == "mean":
        return _unit(masked_mean(states, mask[..., None], 1))
    rows = torch.arange(len(states), device=states.device)
    return _unit(states[rows, mask.sum(1) - 1] if pooling == "last" else states[:, 0])


def score(g: Tensor, h: Tensor, e: Tensor | None) -> Tensor:
    """Gives S [B, n] from g [B, d], h [B, n, d] and unit vectors e [B, n, d]."""
    r = h if e is None else _unit(h) + e
    return (_unit(g)[:, None] * _unit(r)).sum(-1)


def _unit(vectors: Tensor) -> Tensor:
    return normalize(widen(vectors), dim=-1)


def _check_length(ids: Tensor, model: PreTrainedModel, what: str, remedy: str) -> None:
    limit = getattr(model.config, "max_position_embeddings", math.inf)
    if ids.shape[1] > limit:
        raise ValueError(f"{what} takes {ids.shape[1]} positions of {limit}: {remedy}")


AutoConfig.register(ResRankConfig.model_type, ResRankConfig, exist_ok=True)
AutoModel.register(ResRankConfig, ResRankModel, exist_ok=True)
