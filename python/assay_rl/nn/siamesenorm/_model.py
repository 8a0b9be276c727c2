"""Models for transformers: Llama's attention, MLP and positions in SiameseNorm's blocks.

Taking Llama's parts is our choice. TRL's fused head never calls the causal model's `forward`: it
multiplies `base_model(...).last_hidden_state` by `get_output_embeddings().weight`. So the backbone
must join the streams itself, and nothing may stand between it and `lm_head`.
"""

import functools
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import Cache, DynamicCache, GenerationMixin, PreTrainedModel
from transformers.masking_utils import create_causal_mask
from transformers.modeling_layers import (
    GenericForSequenceClassification,
    GradientCheckpointingLayer,
)
from transformers.modeling_outputs import BaseModelOutputWithPast
from transformers.models.llama import modeling_llama as llama
from transformers.utils.deprecation import deprecate_kwarg
from transformers.utils.generic import merge_with_config_defaults
from transformers.utils.output_capturing import OutputRecorder, capture_outputs

from assay_rl.nn.siamesenorm._attention import NormedAttention
from assay_rl.nn.siamesenorm._block import Gain, SiameseNormBlock, SiameseNormOutput
from assay_rl.nn.siamesenorm._config import SiameseNormConfig


class SiameseNormLayer(SiameseNormBlock, GradientCheckpointingLayer):  # type: ignore[misc, unused-ignore]
    """A block that transformers can checkpoint, if both streams are passed by position."""

    def __init__(self, config: SiameseNormConfig, index: int) -> None:
        attention = NormedAttention if config.qkv_norm else llama.LlamaAttention
        super().__init__(
            attention(config, index),
            llama.LlamaMLP(config),
            config.hidden_size,
            index,
            form=config.form,
            norm=functools.partial(nn.RMSNorm, eps=config.rms_norm_eps),
            dropout=config.residual_dropout,
        )


class _Pretrained(PreTrainedModel):  # type: ignore[misc, unused-ignore]
    config: SiameseNormConfig
    base_model_prefix = "model"
    supports_gradient_checkpointing = True
    _supports_sdpa = _supports_flash_attn = _supports_flex_attn = True
    _supports_attention_backend = _can_compile_fullgraph = True
    _no_split_modules: ClassVar = ["SiameseNormLayer"]
    _can_record_outputs: ClassVar = {
        "hidden_states": OutputRecorder(SiameseNormLayer, index=1),
        "attentions": llama.LlamaAttention,
    }

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, Gain):
            module.reset_parameters()


class SiameseNormModel(_Pretrained):
    """The backbone, with `LlamaModel`'s arguments and results.

    `hidden_states` holds the embeddings, stream y after each block but the last, and the output.
    """

    def __init__(self, config: SiameseNormConfig) -> None:
        super().__init__(config)
        # No padding_idx, which would make a row of zeros. Every norm multiplies the gradient of
        # such a row by 1/sqrt(ε), and stream x passes through enough of them to overflow.
        self.embed_tokens = nn.Embedding(config.vocab_size, config.hidden_size)
        self.layers = nn.ModuleList(
            SiameseNormLayer(config, index) for index in range(config.num_hidden_layers)
        )
        self.norm = SiameseNormOutput(
            config.hidden_size, norm=functools.partial(nn.RMSNorm, eps=config.rms_norm_eps)
        )
        self.rotary_emb = llama.LlamaRotaryEmbedding(config)
        self.gradient_checkpointing = False
        self.post_init()

    @deprecate_kwarg("past_key_values", "5.40.0", new_name="cache")  # type: ignore[untyped-decorator, unused-ignore]
    @merge_with_config_defaults  # type: ignore[untyped-decorator, unused-ignore]
    @capture_outputs  # type: ignore[untyped-decorator, unused-ignore]
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        position_ids: Tensor | None = None,
        cache: Cache | None = None,
        inputs_embeds: Tensor | None = None,
        use_cache: bool | None = None,
        **kwargs: Any,
    ) -> BaseModelOutputWithPast:
        if (input_ids is None) == (inputs_embeds is None):
            raise ValueError("pass either input_ids or inputs_embeds, and not both")
        x = y = self.embed_tokens(input_ids) if inputs_embeds is None else inputs_embeds
        if use_cache and cache is None:
            cache = DynamicCache(config=self.config)
        if position_ids is None:
            seen = 0 if cache is None else cache.get_seq_length()
            position_ids = torch.arange(x.size(1), device=x.device)[None] + seen

        kwargs |= {"cache": cache, "position_ids": position_ids}
        mask = create_causal_mask(
            config=self.config,
            inputs_embeds=x,
            attention_mask=attention_mask,
            cache=cache,
            position_ids=position_ids,
        )
        angles = self.rotary_emb(x, position_ids)
        for layer in self.layers[: self.config.num_hidden_layers]:
            x, y = layer(x, y, attention_mask=mask, position_embeddings=angles, **kwargs)
        return BaseModelOutputWithPast(last_hidden_state=self.norm(x, y), cache=cache)


class SiameseNormForCausalLM(_Pretrained, GenerationMixin):  # type: ignore[misc, unused-ignore]
    """A language model, with `LlamaForCausalLM`'s arguments and results."""

    _tied_weights_keys: ClassVar = {"lm_head.weight": "model.embed_tokens.weight"}
    _fsdp_plan: ClassVar = {"lm_head": "keep_full_weight"}

    def __init__(self, config: SiameseNormConfig) -> None:
        super().__init__(config)
        self.model = SiameseNormModel(config)
        self.lm_head = nn.Linear(config.hidden_size, config.vocab_size, bias=False)
        self.post_init()

    forward = llama.LlamaForCausalLM.forward  # It needs only `model` and `lm_head`.


class SiameseNormForSequenceClassification(GenericForSequenceClassification, _Pretrained):  # type: ignore[misc, unused-ignore]
    """Scores a text at its last token, as a reward model does."""
