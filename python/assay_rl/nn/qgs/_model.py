"""The QGS model: pair tokens, the encoder, the next-item head and the click tower.

Shapes have B for users, L for steps (searches), N for a user's candidates over all steps, E for
the embedding size, F for the features of all groups and D for the hidden size.

Ours: embeddings are normalised on the way in, and the tower also sees the query, and the
candidate's products with the query and with the predicted item. That prediction is of the text
embedding itself, so it can search an index that you already have.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel, initialization
from transformers.utils import ModelOutput

from assay_rl.losses._masks import masked_mean, only, widen
from assay_rl.nn.qgs._config import QGSConfig
from assay_rl.nn.qgs._groups import GroupAttention, clean, mlp
from assay_rl.nn.qgs._next_item import next_item_loss
from assay_rl.nn.qgs._recurrence import RecurrentLayer


@dataclass
class QGSOutput(ModelOutput):  # type: ignore[misc]
    """What `QGSModel` gives.

    Attributes:
        loss: BCE + `contrastive_weight` × InfoNCE, if there were labels.
        logits: Of a click on each candidate [B, N], and 0 for padding.
        next_item_embeds: The z of each step that has candidates [B, L, E], to be compared by
            cosine with items' text embeddings.
        state: The history after the last step, as `encode` gives it.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    next_item_embeds: Tensor | None = None
    state: Tensor | None = None


class QGSModel(PreTrainedModel):  # type: ignore[misc]
    """Scores each step's candidates from its query and the clicks of the steps before it."""

    config_class = QGSConfig
    base_model_prefix = "qgs"
    main_input_name = "query_embeds"
    supports_gradient_checkpointing = True
    _keep_in_fp32_modules_strict = ["decay_bias"]  # noqa: RUF012

    def __init__(self, config: QGSConfig) -> None:
        super().__init__(config)
        text, width = config.embedding_size, config.hidden_size
        self.sizes = sizes = list(config.groups.values())
        self.pair = nn.Linear(2 * text + sum(sizes) + len(sizes), width)
        self.layers = nn.ModuleList(RecurrentLayer(width) for _ in range(config.num_hidden_layers))
        self.norm = nn.RMSNorm(width, eps=1e-6)
        self.next_item = mlp(width + text, width, text)
        self.groups = GroupAttention(sizes, config.group_size) if sizes else None
        self.tower = mlp(5 * text + len(sizes) * config.group_size, width, 1)
        self.post_init()

    def forward(
        self,
        query_embeds: Tensor,
        item_embeds: Tensor,
        item_features: Tensor,
        attention_mask: Tensor,
        candidate_embeds: Tensor,
        candidate_features: Tensor,
        candidate_steps: Tensor,
        candidate_ids: Tensor | None = None,
        labels: Tensor | None = None,
        state: Tensor | None = None,
    ) -> QGSOutput:
        """Ranks at every step at once. `Collator` makes these arguments from a log.

        Args:
            query_embeds: Each step's query [B, L, E].
            item_embeds: What was clicked at each step [B, L, E].
            item_features: Its features [B, L, F]. A group with a NaN is missing.
            attention_mask: The steps that enter the history [B, L]: not padding, which may be
                anywhere, nor a search without a click, though that may have candidates.
            candidate_embeds: The items to score [B, N, E].
            candidate_features: Their features [B, N, F].
            candidate_steps: The step at which each was shown [B, N], or −1 for padding.
            candidate_ids: Equal for the same item throughout the batch [B, N]. The loss needs it.
            labels: 1 for a click, 0 for none and −100 to ignore [B, N].
            state: The history before the first step, from an earlier call. None is no history.
        """
        before, state = self.encode(query_embeds, item_embeds, item_features, attention_mask, state)
        rows, length = attention_mask.shape
        _expect("candidate_steps", candidate_steps, rows, candidate_steps.shape[-1])
        shape = candidate_steps.shape
        _expect("candidate_embeds", candidate_embeds, *shape, self.config.embedding_size)
        _expect("candidate_features", candidate_features, *shape, sum(self.sizes))
        real, steps = candidate_steps >= 0, candidate_steps.clamp(min=0)
        asked = steps.new_zeros(rows, length).scatter_add(1, steps, real.long()) > 0

        queries = self._unit(only(query_embeds, asked[..., None]))
        predicted = self._unit(self.next_item(torch.cat([before, queries], -1)))
        z, query = _pick(predicted, steps), _pick(queries, steps)
        item = self._unit(only(candidate_embeds, real[..., None]))
        parts = [z, query, item, z * item, query * item]
        if self.groups is not None:
            values, present = clean(only(candidate_features, real[..., None]), self.sizes)
            parts.append(self.groups(values.to(self.dtype), present))
        logits = only(self.tower(torch.cat(parts, -1))[..., 0], real)
        if labels is None:
            return QGSOutput(logits=logits, next_item_embeds=predicted, state=state)

        if candidate_ids is None:
            raise ValueError("labels need candidate_ids, so that no item is its own negative")
        _expect("labels", labels, *shape)
        _expect("candidate_ids", candidate_ids, *shape)
        clicked = real & (labels > 0)
        errors = functional.binary_cross_entropy_with_logits(
            logits, clicked.to(logits.dtype), reduction="none"
        )
        searches = steps + length * torch.arange(rows, device=steps.device)[:, None]
        contrast = next_item_loss(
            z[clicked],
            item[clicked],
            candidate_ids[clicked],
            searches[clicked],
            self.config.temperature,
            self.config.pool_size,
        )
        loss = masked_mean(errors, real & (labels >= 0)) + self.config.contrastive_weight * contrast
        return QGSOutput(loss=loss, logits=logits, next_item_embeds=predicted, state=state)

    def encode(
        self,
        query_embeds: Tensor,
        item_embeds: Tensor,
        item_features: Tensor,
        attention_mask: Tensor,
        state: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Gives the encoder's output h as it stood before each step [B, L, D], and the new state.

        The state [B, layers + 1, D] holds each layer's s and the latest h, in at least float32,
        and is 0 for no history. Steps may come all at once, in pieces or one at a time.
        """
        if attention_mask.ndim != 2 or not attention_mask.shape[1]:
            raise ValueError(
                f"attention_mask is [users, steps] with at least one step, not "
                f"{list(attention_mask.shape)}: for no history, give one masked step"
            )
        mask, (rows, length) = attention_mask.bool(), attention_mask.shape
        _expect("query_embeds", query_embeds, rows, length, self.config.embedding_size)
        _expect("item_embeds", item_embeds, rows, length, self.config.embedding_size)
        _expect("item_features", item_features, rows, length, sum(self.sizes))
        texts = [self._unit(only(text, mask[..., None])) for text in (query_embeds, item_embeds)]
        features = clean(only(item_features, mask[..., None]), self.sizes)
        tokens = self.pair(torch.cat([*texts, *(part.to(self.dtype) for part in features)], -1))
        tokens = tokens.to(self.dtype)  # Autocast would narrow the residual stream.

        shape = rows, len(self.layers) + 1, self.config.hidden_size
        state = widen(tokens.new_zeros(shape) if state is None else state)
        _expect("state", state, *shape)
        *sums, latest = state.unbind(1)
        for i, layer in enumerate(self.layers):
            tokens, sums[i] = layer(tokens, mask, sums[i])

        outputs = torch.cat([latest[:, None], widen(self.norm(tokens))], 1)
        unmasked = torch.arange(length + 1, device=mask.device) * functional.pad(mask, (1, 0))
        outputs = _pick(outputs, unmasked.cummax(1).values)
        return outputs[:, :-1].to(self.dtype), torch.stack([*sums, outputs[:, -1]], 1)

    def _unit(self, embeds: Tensor) -> Tensor:
        """Scales each vector to a root mean square of 1."""
        unit = functional.normalize(widen(embeds), dim=-1)
        return (unit * embeds.shape[-1] ** 0.5).to(self.dtype)

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear):
            initialization.normal_(module.weight, std=module.in_features**-0.5)
            initialization.zeros_(module.bias)
        elif isinstance(module, RecurrentLayer):
            module.reset_gates()
        else:
            super()._init_weights(module)


def _pick(steps: Tensor, index: Tensor) -> Tensor:
    """Gives steps[b, index[b, n]] as [B, N, D]."""
    return steps.gather(1, index[..., None].expand(-1, -1, steps.shape[-1]))


def _expect(name: str, tensor: Tensor, *shape: int) -> None:
    if tensor.shape != shape:
        raise ValueError(
            f"{name} has shape {list(tensor.shape)}, but the config and the other arguments call "
            f"for {list(shape)}"
        )
