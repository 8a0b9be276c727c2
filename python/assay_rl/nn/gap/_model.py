"""A decoder and a latent head, as one model that transformers can train, save and sample from."""

import copy
import warnings
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import (
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    GenerationMixin,
    LogitsProcessorList,
    PreTrainedModel,
)
from transformers.utils import ModelOutput

from assay_rl.losses._masks import widen

from ._config import GapConfig
from ._feedback import Feedback, Intervention
from ._head import LatentHead, latent_loss
from ._spans import find_slots, grid_shifts
from ._subspace import Subspace
from ._vision import image_features, sees, span_features, text_positions

IGNORED = -100
# Each of these reorders, rewinds or skips the steps whose states the slots are made from.
_UNSUPPORTED = (
    "assistant_early_exit",
    "assistant_model",
    "cache",
    "guidance_scale",
    "past_key_values",
    "prefill_chunk_size",
    "prompt_lookup_num_tokens",
)


@dataclass
class GapOutput(ModelOutput):  # type: ignore[misc]
    """`latents` [S, T, d] are the head's predictions. `loss` and `text_loss` need labels."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: Any = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None
    last_hidden_state: Tensor | None = None
    latents: Tensor | None = None
    text_loss: Tensor | None = None
    latent_loss: Tensor | None = None


class GapForCausalLM(PreTrainedModel, GenerationMixin):  # type: ignore[misc]
    """Make one with `wrap`, or load one with `from_pretrained`."""

    config_class = GapConfig
    accepts_loss_kwargs = False  # The loss has two means, so Trainer must average its batches.
    supports_gradient_checkpointing = True
    _supports_sdpa = _supports_flash_attn = _supports_flex_attn = _supports_attention_backend = True

    def __init__(self, config: GapConfig) -> None:
        super().__init__(config)
        auto = AutoModelForImageTextToText if sees(config.decoder) else AutoModelForCausalLM
        self.decoder = auto.from_config(config.decoder)
        width = self.get_input_embeddings().embedding_dim
        if not torch.empty(0).is_meta:  # Loading and wrapping build on meta, then bring weights.
            raise ValueError(
                "a GAP model cannot start from a configuration, which holds no subspace: use "
                "GapForCausalLM.wrap(decoder, fit_subspace(targets), …) or from_pretrained"
            )
        absent = Subspace(torch.empty(width), torch.empty(width, config.rank))
        self.head = LatentHead(absent, config.head)
        self.post_init()

    @classmethod
    def wrap(
        cls,
        decoder: PreTrainedModel,
        subspace: Subspace,
        *,
        start_token_id: int,
        slot_token_id: int,
        end_token_id: int,
        slots: int = 36,
        head: str = "gated",
        latent_weight: float = 1.0,
    ) -> "GapForCausalLM":
        """Gives `decoder`, which is not copied, a new head. Its vision tower becomes frozen."""
        if not sees(decoder.config) and hasattr(decoder.config, "vision_config"):
            raise ValueError(
                f"of models with a vision tower only Qwen2.5-VL is supported, not "
                f"{type(decoder).__name__}: wrap its language model, and pass inputs_embeds"
            )
        if isinstance(decoder, cls) or decoder.get_output_embeddings() is None:
            raise ValueError(f"cannot wrap a {type(decoder).__name__}: give a plain causal LM")
        if not isinstance(subspace, Subspace):
            raise ValueError("GAP needs the targets' subspace: pass what fit_subspace gives")
        weights = decoder.get_input_embeddings().weight
        fitted = LatentHead(Subspace(*(each.to(weights) for each in subspace)), head)
        if len(subspace.mean) != weights.shape[1]:
            raise ValueError(
                f"the subspace has width {len(subspace.mean)} and the decoder's embeddings "
                f"{weights.shape[1]}: fit it on what the decoder takes as input"
            )
        config = GapConfig(
            decoder=copy.deepcopy(decoder.config),
            rank=subspace.basis.shape[1],
            start_token_id=start_token_id,
            slot_token_id=slot_token_id,
            end_token_id=end_token_id,
            slots=slots,
            head=head,
            latent_weight=latent_weight,
            attn_implementation=decoder.config._attn_implementation,
        )
        with torch.device("meta"):  # Or transformers would initialise the weights anew.
            model: GapForCausalLM = cls(config)
        model.decoder, model.head, model.config.decoder = decoder, fitted, decoder.config
        model.generation_config = copy.deepcopy(decoder.generation_config)
        model._freeze_tower()
        model.train(decoder.training)
        return model

    @classmethod
    def from_pretrained(cls, *args: Any, output_loading_info: bool = False, **kwargs: Any) -> Any:
        """Loads as any model does, but fails if the head or its subspace is not all there."""
        model, info = super().from_pretrained(*args, output_loading_info=True, **kwargs)
        if absent := sorted(key for key in info["missing_keys"] if key.startswith("head.")):
            raise ValueError(
                f"{model.name_or_path} lacks {', '.join(absent)}: load what a GAP model saved, "
                "or start from a plain decoder with GapForCausalLM.wrap"
            )
        model._freeze_tower()
        return (model, info) if output_loading_info else model

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        """Keeps the weights' names. Given Qwen2.5-VL's old ones, Trainer resumes without them."""
        super().save_pretrained(*args, **{"save_original_format": False} | kwargs)

    def get_input_embeddings(self) -> Any:
        return self.decoder.get_input_embeddings()

    def get_output_embeddings(self) -> Any:
        return self.decoder.get_output_embeddings()

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> Any:
        return self.decoder.resize_token_embeddings(*args, **kwargs)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        latents: Tensor | None = None,
        auxiliary_pixel_values: Tensor | None = None,
        pixel_values: Tensor | None = None,
        image_grid_thw: Tensor | None = None,
        mm_token_type_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        position_ids: Tensor | None = None,
        cache: Any = None,
        use_cache: bool = False,
        logits_to_keep: int = 0,
        output_attentions: bool = False,
        output_hidden_states: bool = False,
        return_dict: bool = True,
    ) -> Any:
        """Feeds each slot its true latent, and predicts it from the token before.

        The batch's S spans, row by row, take `latents` [S, T, d], or the tower's embeddings of
        `auxiliary_pixel_values`. `inputs_embeds` [B, L, d] beside `input_ids` stands for all but
        the slots; alone, it is fed as it is. Labels of slot and end tokens are ignored.
        `mm_token_type_ids` is taken so that a processor's output fits, but follows from the ids.
        """
        config, slots = self.config, None
        if input_ids is not None:
            if cache is not None:
                raise ValueError("a span needs its whole row: leave out cache, or call generate")
            mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
            slots = find_slots(input_ids, mask, config)
            targets = self._targets(slots, latents, auxiliary_pixel_values)
            inputs_embeds = self._embed(input_ids, inputs_embeds, pixel_values, image_grid_thw)
            inputs_embeds = _scatter(inputs_embeds, slots, targets)
            if position_ids is None:
                position_ids = text_positions(self.decoder, input_ids, mask, image_grid_thw)
                position_ids = self._on_grid(position_ids, slots)
        elif any(x is not None for x in (labels, latents, auxiliary_pixel_values, pixel_values)):
            raise ValueError("input_ids says where the spans and images are: pass it too")

        decoded = self.decoder(
            inputs_embeds=inputs_embeds,
            attention_mask=attention_mask,
            position_ids=position_ids,
            cache=cache,
            use_cache=use_cache,
            logits_to_keep=logits_to_keep,
            output_attentions=output_attentions,
            output_hidden_states=True,
        )
        states = decoded.hidden_states[-1]
        fields = {"logits": decoded.logits, "cache": decoded.cache, "last_hidden_state": states}
        fields["attentions"] = decoded.attentions
        fields["hidden_states"] = decoded.hidden_states if output_hidden_states else None
        if slots is not None:
            # With no span the head still runs, on nothing, so that every rank has its gradient.
            before = states[:, :-1][slots[:, 1:].to(states.device)]
            predicted = self.head(before).unflatten(0, (len(before) // config.slots, config.slots))
            latent = latent_loss(predicted, targets.to(predicted.device)).to(decoded.logits.device)
            fields |= {"latents": predicted, "latent_loss": latent}
            if labels is not None:
                text = self._text_loss(decoded.logits, labels)
                fields |= {"loss": text + config.latent_weight * latent, "text_loss": text}
            elif self.training and latent.requires_grad and len(predicted):
                warnings.warn(
                    "GAP is training without labels, so nothing teaches the head unless your loss "
                    "adds output.latent_loss; under Trainer, leave out label_smoothing_factor",
                    stacklevel=1,
                )
        output = GapOutput(**fields)
        return output if return_dict else output.to_tuple()

    @torch.no_grad()  # type: ignore[untyped-decorator, unused-ignore]
    def generate(
        self,
        input_ids: Tensor,
        generation_config: Any = None,
        *,
        attention_mask: Tensor | None = None,
        latents: Tensor | None = None,
        auxiliary_pixel_values: Tensor | None = None,
        pixel_values: Tensor | None = None,
        image_grid_thw: Tensor | None = None,
        mm_token_type_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        logits_processor: Any = None,
        intervention: Intervention | None = None,
        **settings: Any,
    ) -> Any:
        """Decodes greedily or by sampling, with a cache. A start token opens a span.

        The inputs are `forward`'s, where `latents` fills spans that the prompt holds, and the
        settings are transformers'. `intervention(latents [B, d], counts [B])` replaces what the
        slots are fed; `counts` is how many each row has had. With `return_dict_in_generate`, the
        result's `latents` has what each row was fed, [n, d].
        """
        given = vars(self.generation_config) | _given(generation_config) | settings
        refused = [name for name in _UNSUPPORTED if given.get(name) is not None]
        if refused := refused + ["num_beams"] * ((given.get("num_beams") or 1) > 1):
            raise ValueError(f"GAP decodes greedily or by sampling: leave out {refused[0]}")
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        if not mask[:, -1].all():
            raise ValueError("a prompt is padded on the right: set padding_side='left'")

        slots = find_slots(input_ids, mask, self.config, prompt=True)
        embeddings = self._embed(input_ids, inputs_embeds, pixel_values, image_grid_thw)
        latents = self._targets(slots, latents, auxiliary_pixel_values)
        feedback = Feedback(self.config, self.head, intervention)
        output = super().generate(
            input_ids=input_ids,
            inputs_embeds=_scatter(embeddings, slots, latents),
            attention_mask=mask,
            position_ids=text_positions(self.decoder, input_ids, mask, image_grid_thw),
            generation_config=generation_config,
            logits_processor=LogitsProcessorList([*(logits_processor or ()), feedback]),
            feedback=feedback,
            **settings,
        )
        if isinstance(output, ModelOutput):
            output["latents"] = feedback.latents()
        return output

    def prepare_inputs_for_generation(
        self,
        input_ids: Tensor,
        feedback: Feedback,
        inputs_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> Any:
        inputs = super().prepare_inputs_for_generation(
            input_ids, inputs_embeds=inputs_embeds, **kwargs
        )
        if inputs.pop("input_ids") is not None:  # The prompt has been fed.
            newest = input_ids[:, -1]
            embeddings = feedback.fill(newest, self.get_input_embeddings()(newest))
            inputs["inputs_embeds"] = embeddings[:, None]
        slots = input_ids == self.config.slot_token_id
        inputs["position_ids"] = self._on_grid(inputs["position_ids"], slots)
        return inputs

    def _update_model_kwargs_for_generation(
        self, outputs: GapOutput, model_kwargs: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        model_kwargs["feedback"].states = outputs["last_hidden_state"][:, -1]
        return super()._update_model_kwargs_for_generation(outputs, model_kwargs, *args, **kwargs)

    def _freeze_tower(self) -> None:
        if sees(self.decoder.config):
            self.decoder.model.visual.requires_grad_(False)

    def _targets(self, slots: Tensor, latents: Tensor | None, pixels: Tensor | None) -> Tensor:
        weights, count = self.get_input_embeddings(), self.config.slots
        shape = [int(slots.sum()) // count, count, weights.embedding_dim]
        if pixels is not None:
            if latents is not None:
                raise ValueError("give either latents or auxiliary_pixel_values, not both")
            latents = span_features(self.decoder, pixels, count)
        if latents is None:
            latents = weights.weight.new_empty(0, *shape[1:])
        if list(latents.shape) != shape:
            raise ValueError(
                f"the batch's spans need latents of shape {shape}, not {list(latents.shape)}: give "
                "latents or auxiliary_pixel_values, with one image for each span"
            )
        return latents.detach()

    def _embed(
        self, ids: Tensor, given: Tensor | None, pixels: Tensor | None, grids: Tensor | None
    ) -> Tensor:
        embeddings = self.get_input_embeddings()(ids) if given is None else given
        if pixels is None and (given is not None or not sees(self.decoder.config)):
            return embeddings
        features = embeddings[0, :0]
        if pixels is not None:
            features = image_features(self.decoder, pixels, grids)
        patches = ids == self.decoder.config.image_token_id
        if (count := int(patches.sum())) != len(features):
            raise ValueError(
                f"the batch has {count} image tokens, and pixel_values gives {len(features)} "
                "embeddings: pass all that the processor gave"
            )
        return _scatter(embeddings, patches, features)

    def _on_grid(self, positions: Tensor, slots: Tensor) -> Tensor:
        """Moves the positions of the rows' last tokens, if the decoder has grid positions."""
        if not sees(self.decoder.config):
            return positions
        shifts = grid_shifts(slots, self.config.slots)
        return positions + shifts[..., -positions.shape[-1] :].to(positions.device)

    def _text_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        following = labels[:, 1:].to(logits.device)
        taught = following != IGNORED
        taught &= (following != self.config.slot_token_id) & (following != self.config.end_token_id)
        total = cross_entropy(widen(logits[:, :-1][taught]), following[taught], reduction="sum")
        return total / taught.sum().clamp(min=1)


def _scatter(embeddings: Tensor, places: Tensor, values: Tensor) -> Tensor:
    return embeddings.masked_scatter(places[..., None].to(embeddings.device), values.to(embeddings))


def _given(generation_config: Any) -> dict[str, Any]:
    settings = {} if generation_config is None else vars(generation_config)
    return {name: value for name, value in settings.items() if value is not None}
