import copy
import pickle
import threading

import pytest

pytest.importorskip("rave_support")  # First, as it turns off telemetry.

import torch
from rave_support import (
    BATCH,
    IDS,
    IMAGE,
    VIDEO,
    attach_trained,
    close,
    differ,
    forked,
    generate,
    language_model,
    llava,
    qwen,
)
from transformers import DynamicCache, QuantizedCache

from assay_rl.nn import rave
from assay_rl.nn.rave._gate import Gate, bias

REAL = IDS != 0
both_attentions = pytest.mark.parametrize("attention", ["eager", "sdpa"])
both_pictured = pytest.mark.parametrize("build", [llava, qwen])


def gated(*args, **kwargs):
    model = language_model(*args, **kwargs)
    attach_trained(model, token_ids=[IMAGE])
    return model


def test_the_worked_example():
    logits = torch.tensor([1.0, 1, 2])
    added = bias(torch.ones(1, 1, 1, 1), torch.tensor([[[1, -0.5, 0]]]), 1.0).flatten()
    close(logits.softmax(0), torch.tensor([0.2119, 0.2119, 0.5761]))
    close((logits + added).softmax(0), torch.tensor([0.3901, 0.1147, 0.4951]))


@pytest.mark.parametrize(
    ("share", "group", "heads"), [(0.5, 4, 2), (0.5, 3, 2), (0.01, 4, 1), (0.28, 25, 7), (1, 3, 3)]
)
def test_the_share_of_each_group_is_rounded_up(share, group, heads):
    gate = Gate(4, share, 1.0, torch.Generator()).to("meta")
    queries, keys = (torch.empty(1, count, 5, 4, device="meta") for count in (2 * group, 2))
    assert bias(*gate(queries, keys), 1.0).shape == (1, 2, heads, 5, 5)


@both_attentions
@pytest.mark.parametrize(
    ("kind", "changes", "heads"),
    [
        ("llama", {}, [0, 2]),
        ("llama", {"num_key_value_heads": 1}, [0, 1]),
        ("llama", {"num_key_value_heads": 4}, [0, 1, 2, 3]),
        ("mistral", {"sliding_window": 3}, [0, 2]),
        ("qwen3", {}, [0, 2]),  # Norms each head before transposing.
        ("gemma3_text", {"sliding_window": 3}, [0, 2]),  # Norms each head after transposing.
        ("olmo2", {}, [0, 2]),  # Norms all heads as one.
    ],
)
def test_values_and_gradients_follow_the_formula(kind, changes, heads, attention):
    model = language_model(kind, attention, **changes)
    plain = copy.deepcopy(model)
    gates = attach_trained(model, eta=1.5, token_ids=[IMAGE])
    # Four positions, and two, are as many as there are heads. A row alone needs no mask.
    for ids in (IDS, IDS[:1], IDS[:1, :4], IDS[:1, 1:3]):
        real, results = ids != 0, []
        ours = model(ids, attention_mask=real).logits[real]
        with forked(plain, gates, ids == IMAGE, heads, eta=1.5):
            theirs = plain(ids, attention_mask=real).logits[real]
        for logits, each in ((ours, model), (theirs, plain)):
            weights = [*gates.parameters(), each.model.layers[0].self_attn.k_proj.weight]
            results.append((logits, torch.autograd.grad(logits.square().mean(), weights)))
        close(*results, tolerance=1e-3)
    differ(model(IDS[:1]).logits, plain(IDS[:1]).logits)


@both_attentions
def test_it_starts_as_a_no_op_that_can_learn(attention):
    model = language_model(attention=attention)
    before, state = model(**BATCH).logits, torch.get_rng_state()
    gates = rave.attach(model, token_ids=[IMAGE])
    assert torch.equal(state, torch.get_rng_state())
    close(model(**BATCH).logits, before, 0 if attention == "eager" else 1e-4)

    for moving in (["w_q"], ["w_q", "w_k"]):
        model(**BATCH, labels=IDS.where(REAL, -100)).loss.backward()
        for gate in gates:
            assert [name for name, w in gate.named_parameters() if w.grad.abs().sum() > 0] == moving
        torch.optim.SGD(gates.parameters(), 0.1).step()


def test_text_is_left_alone_and_masks_win():
    plain, model = language_model(attention="eager"), language_model(attention="eager")
    attach_trained(model, eta=30, token_ids=[IMAGE, 0])  # Even the padding is visual.
    assert torch.equal(model(IDS[:1, 4:]).logits, plain(IDS[:1, 4:]).logits)

    ours, theirs = (each(**BATCH, output_attentions=True).attentions[0] for each in (model, plain))
    for row in range(2):
        real = ours[row][:, REAL[row]], theirs[row][:, REAL[row]]
        assert (real[0][real[1] == 0] == 0).all()
        text = IDS[row] > IMAGE
        shares = [w[row, :, -1, text] / w[row, :, -1, text].sum(-1, True) for w in (ours, theirs)]
        close(*shares)
        differ(*real)


def test_detaching_leaves_no_trace():
    model = language_model("qwen3")

    def traces():
        hooks = [(len(m._forward_hooks), len(m._forward_pre_hooks)) for m in model.modules()]
        names = [sorted(vars(module)) for module in model.modules()]
        return hooks, names, list(model.state_dict()), model.config.to_dict()

    logits, before = model(**BATCH).logits, traces()
    attach_trained(model, token_ids=[IMAGE])
    differ(model(**BATCH).logits, logits)
    rave.detach(model)
    assert traces() == before
    assert torch.equal(model(**BATCH).logits, logits)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_has_its_own_gates(clone):
    model = gated()
    twin, logits = clone(model), model(**BATCH).logits
    assert torch.equal(twin(**BATCH).logits, logits)
    rave.detach(twin)
    assert torch.equal(twin(**BATCH).logits, language_model()(**BATCH).logits)
    assert torch.equal(model(**BATCH).logits, logits)


@both_attentions
@pytest.mark.parametrize("window", [None, 6])
@pytest.mark.parametrize(
    "options",
    [{}, {"num_beams": 3}, {"cache_implementation": "static"}, {"prefill_chunk_size": 3}],
    ids=str,
)
def test_cached_and_full_decoding_agree(attention, window, options):
    model = gated("mistral", attention, sliding_window=window)
    full = generate(model, BATCH, use_cache=False, num_beams=options.get("num_beams", 1))
    close(generate(model, BATCH, **options), full)


def test_left_padding_changes_nothing():
    model = gated()
    close(generate(model, BATCH)[1:], generate(model, {"input_ids": IDS[1:, 2:]}))


@torch.no_grad()
def test_scores_follow_the_cache_through_cropping_and_reordering():
    model, ids = gated(), IDS.where(REAL, 20)
    cache = model(ids).cache
    cache.crop(-3)  # Into the second row's image.
    cache.reorder_cache(torch.tensor([1, 0]))
    cache.batch_repeat_interleave(2)
    cache.batch_select_indices(torch.tensor([0, 3, 1]))
    more = torch.tensor([[9, 3, 8], [3, 9, 9], [7, 7, 3]])
    whole = torch.cat([ids[[1, 0, 1], :5], more], 1)
    close(model(more, cache=copy.deepcopy(cache)).logits, model(whole).logits[:, 5:])


@pytest.mark.parametrize("options", [{}, {"num_beams": 2}, {"cache_implementation": "static"}])
def test_a_mask_marks_embeddings(options):
    model = language_model()
    attach_trained(model)
    marked = {"attention_mask": REAL.long(), "visual_mask": IDS == IMAGE}
    marked["inputs_embeds"] = model.get_input_embeddings()(IDS)
    close(generate(model, marked, **options), generate(gated(), BATCH, **options))


@both_attentions
@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_replays_each_batch_with_its_own_marks(attention, reentrant):
    gradients = []
    for checkpointing in (False, True):
        model = gated("qwen3", attention).train()
        if checkpointing:
            model.activation_checkpointing_enable({"use_reentrant": reentrant})
        sum(model(ids, labels=ids).loss for ids in (IDS[:1], IDS[:1].flip(1))).backward()
        gradients.append([weight.grad for weight in model.parameters()])
    close(*gradients)


@both_attentions
@pytest.mark.parametrize("autocast", [False, True])
def test_bfloat16(attention, autocast):
    small = {"attention": attention, "initializer_range": 0.1}
    model = language_model(**small).to(torch.float32 if autocast else torch.bfloat16)
    gates = attach_trained(model, token_ids=[IMAGE])
    assert gates[0].w_q.dtype == model.dtype
    with torch.autocast("cpu", enabled=autocast):
        output = model(**BATCH, labels=IDS.where(REAL, -100))
        cache = model(IDS[:1, :-1]).cache
        close(model(IDS[:1, -1:], cache=cache).logits[0, 0], output.logits[0, -1], 0.05)
    close(output.logits.float()[REAL], gated(**small)(**BATCH).logits[REAL], 0.05)
    output.loss.backward()
    assert all(w.grad.isfinite().all() and w.grad.any() for w in gates.parameters())


def test_threads_do_not_share_a_call():
    model, rows, results = gated(), [IDS[:1], IDS[:1].flip(1)], {}
    expected = {i: model(row).logits for i, row in enumerate(rows)}
    meet = threading.Barrier(2, timeout=20)

    def wait(*_):
        meet.wait()

    def work(i):
        results[i] = model(rows[i]).logits

    model.model.layers[0].self_attn.k_proj.register_forward_pre_hook(wait)
    threads = [threading.Thread(target=work, args=(i,)) for i in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    close(results, expected)


@both_pictured
@torch.no_grad()
def test_a_vision_language_model_finds_its_own_pictures(build):
    model, batch = build()
    plain, ids = copy.deepcopy(model), batch["input_ids"]
    gates = attach_trained(model)
    assert [name for name, module in model.named_modules() if isinstance(module, Gate)] == [
        f"model.language_model.layers.{layer}.self_attn.rave" for layer in range(2)
    ]
    output, real = model(**batch), ids != 0
    with forked(plain, gates, (ids == IMAGE) | (ids == VIDEO), [0, 2]):
        close(output.logits[real], plain(**batch).logits[real])
    for row in range(2):
        differ(output.logits[row, -1], plain(**batch).logits[row, -1])

    close(model.lm_head(model.model(**batch).last_hidden_state), output.logits)
    embedded = {"input_ids": None, "inputs_embeds": model.get_input_embeddings()(ids)}
    positions = {"position_ids": torch.arange(8).expand(2, -1)}
    close(model(**batch | embedded | positions).logits, model(**batch | positions).logits)


@both_pictured
@pytest.mark.parametrize("beams", [1, 2])
def test_a_vision_language_model_generates_with_its_cache(build, beams):
    model, batch = build()
    plain = generate(model, batch, num_beams=beams)
    attach_trained(model)
    cached = generate(model, batch, num_beams=beams)
    close(cached, generate(model, batch, num_beams=beams, use_cache=False))
    differ(cached, plain)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"share": 0}, "share must be"),
        ({"share": 25}, "share must be"),
        ({"eta": float("nan")}, "eta must be"),
        ({"token_ids": 3}, "token_ids must be a list"),
        ({"token_ids": ["<image>"]}, "token_ids must be a list"),
    ],
)
def test_bad_settings_are_refused(settings, complaint):
    model = language_model()
    with pytest.raises(ValueError, match=complaint):
        rave.attach(model, **settings)
    assert not any("rave" in name for name in model.state_dict())


@pytest.mark.parametrize(
    ("build", "complaint"),
    [
        (lambda: language_model("phi3"), "has no q_proj"),
        (lambda: language_model("gpt2"), "cannot attach to GPT2LMHeadModel"),
        (lambda: language_model("nanochat"), "norms after RoPE"),
        (lambda: language_model(attention="flex_attention"), "set_attn_implementation"),
        (lambda: llava()[0].model.vision_tower, "cannot attach to CLIPVisionModel"),
        (lambda: torch.nn.Sequential(language_model(), language_model()), "needs one model"),
        (gated, "already attached"),
    ],
)
def test_unfit_models_are_refused(build, complaint):
    model = build()
    with pytest.raises(ValueError, match=complaint):
        rave.attach(model)


def test_unfit_calls_are_refused():
    model = language_model()
    with pytest.raises(ValueError, match="not attached"):
        rave.detach(model)
    old = model(IDS).cache
    rave.attach(torch.nn.Sequential(model), token_ids=[IMAGE])
    for call, complaint in [
        ({"inputs_embeds": torch.zeros(1, 2, 32)}, "cannot tell which positions"),
        ({"input_ids": IDS, "visual_mask": REAL[0]}, r"tensor \[2, length\], not \[8\]"),
        ({"input_ids": IDS, "cache": old}, "without room for RAVE's scores"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            model(**call)

    quantised = DynamicCache()
    quantised.__class__ = QuantizedCache  # A real one needs a package that is not installed.
    with pytest.raises(ValueError, match="scores in a QuantizedCache"):
        model(IDS, cache=quantised)

    attention = model.model.layers[1].self_attn
    attention.k_proj = torch.nn.Sequential(attention.k_proj)
    with pytest.raises(ValueError, match="was replaced"):
        model(IDS)
