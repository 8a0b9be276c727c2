"""Tiny random models, and RAVE written a second time as a fork of their attention."""

import contextlib
import os
import sys
from unittest import mock

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM

from assay_rl.nn import rave

IMAGE, VIDEO, START = 3, 4, 5
TEXT = {
    "vocab_size": 32,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "initializer_range": 0.3,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": None,
}
IDS = torch.tensor([[7, 3, 3, 3, 8, 9, 10, 11], [0, 0, 12, 13, 3, 3, 14, 15]])
BATCH = {"input_ids": IDS, "attention_mask": (IDS != 0).long()}


def language_model(kind="llama", attention="sdpa", **changes):
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **TEXT | {"head_dim": 8} | changes)
    return AutoModelForCausalLM.from_config(config, attn_implementation=attention).eval()


def llava():
    """Gives the model and a batch with one image, of four tokens, in each row."""
    torch.manual_seed(0)
    vision = {"model_type": "clip_vision_model", "hidden_size": 16, "intermediate_size": 16}
    vision |= {"num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 4, "patch_size": 2}
    config = transformers.LlavaConfig(
        vision_config=vision, text_config=TEXT | {"model_type": "llama"}, image_token_index=IMAGE
    )
    ids = torch.tensor([[7, 3, 3, 3, 3, 8, 9, 10], [0, 0, 12, 3, 3, 3, 3, 15]])
    batch = {"input_ids": ids, "attention_mask": (ids != 0).long()}
    model = transformers.LlavaForConditionalGeneration(config).eval()
    return model, batch | {"pixel_values": torch.randn(2, 3, 4, 4)}


def qwen():
    """Gives Qwen2.5-VL and a batch with an image in one row and a video in the other."""
    torch.manual_seed(0)
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
    vision |= {"out_hidden_size": 32, "patch_size": 2, "window_size": 8}
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 1, 1]}
    config = transformers.Qwen2_5_VLConfig(
        vision_config=vision | {"fullatt_block_indexes": [0]},
        text_config=TEXT | {"rope_parameters": rope},
        image_token_id=IMAGE,
        video_token_id=VIDEO,
        vision_start_token_id=START,
    )
    ids = torch.tensor([[7, 5, 3, 3, 3, 3, 9, 10], [0, 5, 4, 4, 4, 4, 14, 15]])
    return transformers.Qwen2_5_VLForConditionalGeneration(config).eval(), {
        "input_ids": ids,
        "attention_mask": (ids != 0).long(),
        "mm_token_type_ids": (ids == IMAGE) + 2 * (ids == VIDEO),
        "pixel_values": torch.randn(16, 24),
        "image_grid_thw": torch.tensor([[1, 4, 4]]),
        "pixel_values_videos": torch.randn(16, 24),
        "video_grid_thw": torch.tensor([[1, 4, 4]]),
    }


def attach_trained(model, **settings):
    """Attaches gates whose weights are far from the start."""
    gates, generator = rave.attach(model, **settings), torch.Generator().manual_seed(1)
    with torch.no_grad():
        for weight in gates.parameters():
            weight.copy_(0.3 * torch.randn(weight.shape, generator=generator))
    return gates


@contextlib.contextmanager
def forked(model, gates, visual, heads, eta=1.0):
    """Makes a model without hooks follow the formula in docs/rave.md, a head at a time."""
    decoder, seen = model.get_decoder(), {}
    source = sys.modules[type(decoder).__module__]
    rotate, attend = source.apply_rotary_pos_emb, source.eager_attention_forward
    gate_of = {layer.self_attn: gate for layer, gate in zip(decoder.layers, gates, strict=True)}

    def watched_rotate(q, k, *args, **kwargs):
        seen.update(q=q, k=k)
        return rotate(q, k, *args, **kwargs)

    def biased_attend(module, query, key, value, attention_mask, **kwargs):
        if gate := gate_of.get(module):
            q, k, planes = seen["q"], seen["k"], []
            for head in range(q.shape[1]):
                group = head // module.num_key_value_groups
                product = torch.einsum("bi,bj->bij", q[:, head] @ gate.w_q, k[:, group] @ gate.w_k)
                planes.append((head in heads) * visual[:, None] * eta * product.tanh())
            attention_mask = attention_mask + torch.stack(planes, 1)
        return attend(module, query, key, value, attention_mask, **kwargs)

    model.set_attn_implementation("eager")
    patches = {"apply_rotary_pos_emb": watched_rotate, "eager_attention_forward": biased_attend}
    with mock.patch.multiple(source, **patches):
        yield


def close(ours, theirs, tolerance=1e-4):
    torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=tolerance)


def differ(ours, theirs):
    assert (ours - theirs).abs().max() > 1e-2


def generate(model, batch, **options):
    """Gives the logits of each step. Nothing visual or padding is generated."""
    options = {"max_new_tokens": 5, "do_sample": False, "suppress_tokens": [0, 3, 4, 5]} | options
    output = model.generate(**batch, **options, return_dict_in_generate=True, output_logits=True)
    return torch.stack(output.logits, 1)
