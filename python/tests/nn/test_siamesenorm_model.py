"""What users of transformers do with a model."""

import pytest

pytest.importorskip("transformers")

import torch
import transformers
from safetensors.torch import load_file, save_file
from torch import nn
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForSequenceClassification

from assay_rl.nn.siamesenorm import SiameseNormConfig, SiameseNormForCausalLM, SiameseNormModel

SHAPE = {
    "vocab_size": 32,
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "initializer_range": 0.3,
    "pad_token_id": 0,
    "eos_token_id": None,
}
IDS = torch.tensor([[3, 9, 4, 17, 5, 21], [8, 8, 30, 2, 11, 6]])
GREEDY = {"max_new_tokens": 5, "return_dict_in_generate": True, "output_logits": True}


@pytest.fixture(params=["post_pre", "hybrid_pre"])
def form(request):
    return request.param


def fresh(form, **settings):
    torch.manual_seed(0)
    return SiameseNormForCausalLM(SiameseNormConfig(form=form, **SHAPE | settings)).eval()


def gains(model):
    return {name: weight for name, weight in model.named_parameters() if weight.dim() == 1}


def build(form, **settings):
    """Gives a model whose gains differ, so that one which is lost or misplaced shows."""
    model = fresh(form, **settings)
    for weight in gains(model).values():
        nn.init.uniform_(weight, 0.5, 1.5)
    return model


def gradients(model, ids=IDS):
    model.zero_grad()
    model.train()(ids, labels=ids).loss.backward()
    return {name: weight.grad for name, weight in model.named_parameters()}


def near(ours, expected):
    assert_close(ours, expected, atol=1e-4, rtol=1e-4)


def test_without_stream_x_it_is_llama():
    model = fresh("post_pre")
    llama = transformers.LlamaForCausalLM(transformers.LlamaConfig(**SHAPE))
    llama.load_state_dict(model.state_dict(), strict=False)
    assert not torch.allclose(model(IDS).logits, llama(IDS).logits, atol=0.1)
    for name, weight in gains(model).items():
        if "x_norm" in name:
            nn.init.zeros_(weight)
    ours, theirs = (each(IDS, labels=IDS, output_hidden_states=True) for each in (model, llama))
    near(
        (ours.loss, ours.logits, ours.hidden_states),
        (theirs.loss, theirs.logits, theirs.hidden_states),
    )


def test_heads_are_normalised_one_by_one_before_rope():
    model = build("hybrid_pre", attn_implementation="eager")
    ours = model.model.layers[0].self_attn
    config = transformers.Qwen3Config(head_dim=4, attn_implementation="eager", **SHAPE)
    qwen = transformers.Qwen3Model(config).layers[0].self_attn  # It has the norms of q and k.
    qwen.load_state_dict(ours.state_dict(), strict=False)
    qwen.v_proj.register_forward_hook(lambda _, __, v: ours.v_norm(v.view(2, 6, 2, 4)).flatten(2))
    z = torch.randn(2, 6, 16)
    angles = model.model.rotary_emb(z, torch.arange(6)[None])
    near(ours(z, angles, None), qwen(z, angles, None))


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_cached_decoding_equals_a_full_pass(form, attention):
    model, cache, parts = build(form), None, []
    full = model(IDS, use_cache=False).logits
    model.set_attn_implementation(attention)
    for ids in IDS.split([2, 1, 3], 1):
        out = model(ids, cache=cache)
        cache = out.cache
        parts.append(out.logits)
    near(torch.cat(parts, 1), full)
    assert [layer.keys.shape for layer in cache.layers] == [(2, 2, 6, 4)] * 2  # As Llama's.


def test_the_cache_is_taken_under_its_older_name(form):
    backbone = build(form).model
    with pytest.warns(FutureWarning, match="past_key_values"):
        last = backbone(IDS[:, 5:], past_key_values=backbone(IDS[:, :5]).cache)
    near(last.last_hidden_state, backbone(IDS).last_hidden_state[:, 5:])


@pytest.mark.parametrize("how", [{}, {"num_beams": 3}, {"cache_implementation": "static"}])
def test_generation_is_the_same_with_a_cache(form, how):
    model = build(form)
    cached = model.generate(IDS, **GREEDY, **how)
    plain = model.generate(IDS, **GREEDY, use_cache=False, num_beams=how.get("num_beams", 1))
    near((cached.sequences, cached.logits), (plain.sequences, plain.logits))


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_padding_and_packing_change_nothing(form, attention):
    model = build(form, attn_implementation=attention)
    short = IDS[:1, :4]
    left, right = (
        torch.cat([nn.functional.pad(short, ends), IDS[1:]]) for ends in ((2, 0), (0, 2))
    )
    near(model(right, attention_mask=right > 0).logits[:1, :4], model(short).logits)
    batched = model.generate(left, attention_mask=(left > 0).long(), **GREEDY).logits
    near(torch.stack(batched)[:, :1], torch.stack(model.generate(short, **GREEDY).logits))
    packed = model(IDS.view(1, -1), position_ids=torch.arange(6).repeat(1, 2), use_cache=False)
    near(packed.logits.view(2, 6, -1), model(IDS).logits)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_recomputes_the_same_gradients(form, reentrant):
    model, calls = build(form, residual_dropout=0.2, attention_dropout=0.1), []
    model.model.layers[0].mlp.register_forward_pre_hook(lambda *_: calls.append(1))
    torch.manual_seed(1)
    plain = gradients(model)
    assert all(gradient.any() for gradient in plain.values())
    model.activation_checkpointing_enable({"use_reentrant": reentrant})
    torch.manual_seed(1)
    near(gradients(model), plain)
    assert len(calls) == 3
    assert not torch.allclose(gradients(model)["lm_head.weight"], plain["lm_head.weight"])


@pytest.mark.parametrize("tied", [False, True])
def test_it_survives_resizing_saving_and_loading(form, tied):
    model = build(form, tie_word_embeddings=tied, qkv_norm=tied, rms_norm_eps=0.01)
    before = model(IDS).logits
    model.resize_token_embeddings(40, mean_resizing=False)
    near(model(IDS).logits[..., :32], before)
    model.save_pretrained("saved")
    loaded, report = AutoModelForCausalLM.from_pretrained("saved", output_loading_info=True)
    assert type(loaded) is SiameseNormForCausalLM and not any(report.values())
    assert (loaded.lm_head.weight is loaded.get_input_embeddings().weight) == tied
    assert torch.equal(loaded(IDS).logits, model(IDS).logits)
    backbone = AutoModel.from_pretrained("saved")
    assert type(backbone) is SiameseNormModel
    assert torch.equal(loaded.lm_head(backbone(IDS).last_hidden_state), model(IDS).logits)


@pytest.mark.parametrize("qkv_norm", [False, True])
def test_gains_start_at_one_even_when_a_checkpoint_lacks_them(form, qkv_norm):
    model = fresh(form, qkv_norm=qkv_norm)
    model.save_pretrained("saved")
    file = "saved/model.safetensors"
    save_file({name: w.clone() for name, w in load_file(file).items() if w.dim() > 1}, file)
    for each in (model, SiameseNormForCausalLM.from_pretrained("saved")):
        assert all(weight.eq(1).all() for weight in gains(each).values())
        assert len(gains(each)) == 3 + 2 * (5 + (form == "post_pre") + 3 * qkv_norm)


def test_a_language_model_becomes_a_reward_model(form):
    model = build(form)
    model.save_pretrained("saved")
    scorer = AutoModelForSequenceClassification.from_pretrained("saved", num_labels=1)
    padded = nn.functional.pad(IDS, (0, 2))
    last = model.model(IDS).last_hidden_state[:, -1]
    near(scorer(padded, attention_mask=padded > 0).logits, scorer.score(last))


@pytest.mark.filterwarnings("error:Mismatch dtype")
def test_bfloat16_weights_and_autocast(form):
    model = build(form, initializer_range=0.05)
    exact = model(IDS).logits
    model.save_pretrained("saved")
    half = AutoModelForCausalLM.from_pretrained("saved", dtype=torch.bfloat16)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = model(IDS).logits
    for logits in (half(IDS).logits, mixed):
        assert_close(logits, exact.bfloat16(), atol=0.03, rtol=0)
    assert all(gradient.isfinite().all() for gradient in gradients(half).values())


def test_a_deep_model_trains_on_text_that_begins_with_the_pad_token(form):
    model, ids = fresh(form, num_hidden_layers=16, initializer_range=0.02), IDS.clone()
    ids[:, 0] = 0
    assert all(gradient.isfinite().all() for gradient in gradients(model, ids).values())


def test_other_arguments_and_results_are_llamas(form):
    model = build(form, attn_implementation="eager")
    out = model(IDS, output_hidden_states=True, output_attentions=True)
    assert [state.shape for state in out.hidden_states] == [(2, 6, 16)] * 3
    assert [weights.shape for weights in out.attentions] == [(2, 4, 6, 6)] * 2
    near(model.lm_head(out.hidden_states[-1]), out.logits)
    last = model(inputs_embeds=out.hidden_states[0], logits_to_keep=1, return_dict=False)
    near(last[0], out.logits[:, -1:])
    with pytest.raises(ValueError, match="either input_ids or inputs_embeds"):
        model(IDS, inputs_embeds=out.hidden_states[0])


def test_the_defaults():
    assert (SiameseNormConfig().form, SiameseNormConfig().qkv_norm) == ("post_pre", False)
    assert SiameseNormConfig(form="hybrid_pre").qkv_norm


def test_a_form_is_a_name_and_never_an_expression():
    with pytest.raises(ValueError, match="use 'post_pre' or 'hybrid_pre'"):
        SiameseNormConfig(form="'post_' + 'pre'")


def test_pre_norm_weights_are_refused():
    transformers.LlamaForCausalLM(transformers.LlamaConfig(**SHAPE)).save_pretrained("llama")
    with pytest.raises(ValueError, match=r"'llama'.*train from scratch"):
        SiameseNormForCausalLM.from_pretrained("llama")
