"""The wrapped decoder: training, generation, the probe, saving and transformers' Trainer."""

import copy
from pathlib import Path

import gap_support as tiny
import pytest
import torch
from gap_support import END, EOS, IMAGE, SLOT, SLOTS, SPAN, START, WIDTH
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.nn.functional import cross_entropy, mse_loss
from torch.testing import assert_close
from transformers import AutoModelForCausalLM, GenerationConfig

from assay_rl.nn import gap

KINDS = ["llama", "gpt2", "qwen"]
WHOLE = {"return_dict_in_generate": True, "output_logits": True}


def prompts(model):
    """Two prompts of different lengths, the second of which opens a span."""
    if model.config.decoder.model_type == "qwen2_5_vl":
        second = tiny.row("blue", None, (56, 56)) | {"prompt": tiny.PROMPT + " <start>"}
        return tiny.collator(model)([tiny.row("red", None), second])
    ids = torch.tensor([[8, 9, 10, 11], [EOS, EOS, 9, START]])
    return {"input_ids": ids, "attention_mask": (ids != EOS).long()}


def script(prompt: torch.Tensor, starts: list[list[int]]) -> dict:
    """Has each row start spans at the given steps, and write words at the others."""

    def steer(ids, scores):
        step, allowed = ids.shape[1] - prompt.shape[1], scores.clone()
        allowed[:, :SLOT] = -torch.inf
        allowed[[step in each for each in starts], START] = 1e4
        return allowed

    return {"logits_processor": [steer]}


def test_slots_are_fed_the_truth_and_predicted_one_step_ahead():
    model = tiny.wrapped("llama", latent_weight=0.5)
    ids, latents = torch.tensor([[8, *SPAN, 9, *SPAN, 10]]), torch.randn(2, SLOTS, WIDTH)
    output = model(ids, labels=ids, latents=latents)

    fed = model.get_input_embeddings()(ids)
    fed[0, 2:6], fed[0, 9:13] = latents
    states = model.decoder.model(inputs_embeds=fed).last_hidden_state[0]
    predicted = model.head(torch.stack([states[1:5], states[8:12]]))
    taught = torch.tensor([1, 7, 8, 14])  # Words and start tokens.
    text = cross_entropy(model.decoder.lm_head(states[taught - 1]), ids[0, taught])
    assert_close(output.latents, predicted)
    assert_close(output.text_loss, text)
    assert_close(output.loss, text + 0.5 * mse_loss(predicted, latents))

    latents[1, 1] += 1  # Only later predictions may see it.
    moved = (model(ids, latents=latents).latents != output.latents).any(-1)
    assert moved.tolist() == [[False] * 4, [False, False, True, True]]


@pytest.mark.parametrize("kind", KINDS)
def test_without_spans_it_is_the_decoder(kind):
    model, ids = tiny.wrapped(kind), torch.tensor([[8, 9, 10, 11]])
    output = model(ids, labels=ids)
    assert_close(output.loss, tiny.decoder(kind)(ids, labels=ids).loss)
    assert output.latent_loss == 0
    output.loss.backward()  # Distributed training needs a gradient for every trained weight.
    assert all(each.grad is not None for each in model.parameters() if each.requires_grad)
    assert model(ids, labels=torch.full_like(ids, -100)).loss == 0


@pytest.mark.parametrize("kind", KINDS)
def test_padding_on_either_side_changes_nothing(kind):
    model, tokens, pads = tiny.wrapped(kind), [8, *SPAN, 9], [EOS] * 3
    latents = torch.randn(1, SLOTS, WIDTH)
    losses = []
    for ids in map(torch.tensor, ([tokens], [pads + tokens], [tokens + pads])):
        labels = ids.masked_fill((ids == EOS) | (ids == 8), -100)
        losses.append(model(ids, ids != EOS, labels, latents).loss)
    assert_close(losses[1:], losses[:1] * 2)


def test_qwen_takes_a_span_exactly_as_it_takes_the_auxiliary_image():
    model, processor = tiny.wrapped("qwen"), tiny.processor()
    rows = [tiny.row("red", "<latent> so <latent> {}"), tiny.row("blue", size=(56, 112))]
    batch = tiny.collator(model)(rows)
    images = [
        image
        for row in rows
        for image in row["images"] + [crop.resize((56, 56)) for crop in row["auxiliary_images"]]
    ]
    ids = batch["input_ids"].masked_fill(batch["input_ids"] == SLOT, IMAGE)
    stock = tiny.decoder("qwen")(
        input_ids=ids,
        attention_mask=batch["attention_mask"],
        mm_token_type_ids=(ids == IMAGE).int(),
        **processor(images=images, return_tensors="pt"),
    )
    real, output = batch["attention_mask"].bool(), model(**batch)
    assert_close(output.logits[real], stock.logits[real], atol=1e-4, rtol=1e-4)
    in_a_line = model(**batch, position_ids=torch.arange(ids.shape[1]).expand(3, 2, -1))
    assert not torch.allclose(in_a_line.logits[:, -1], stock.logits[:, -1], atol=1e-2)

    crops = [crop for row in rows for crop in row["auxiliary_images"]]
    del batch["auxiliary_pixel_values"]
    targets = gap.encode_images(model.decoder, processor, crops, SLOTS)
    assert_close(model(**batch, latents=targets).loss, output.loss)
    assert gap.encode_images(model.decoder, processor, crops[:1]).shape == (1, 36, WIDTH)


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("kind", KINDS)
def test_cached_generation_agrees_with_a_full_pass_and_stays_in_the_subspace(kind, attention):
    model = tiny.wrapped(kind)
    model.set_attn_implementation(attention)
    assert model.config.get_text_config()._attn_implementation == attention
    inputs = prompts(model)
    steer, length = script(inputs["input_ids"], [[1, 7], []]), inputs["input_ids"].shape[1]
    output = model.generate(**inputs, **steer, **WHOLE, max_new_tokens=15)
    assert output.sequences[0, length + 1 : length + 13].tolist() == SPAN * 2
    assert output.sequences[1, length - 1 : length + 5].tolist() == SPAN
    assert [len(each) for each in output.latents] == [2 * SLOTS, SLOTS]

    latents = torch.cat(output.latents).view(3, SLOTS, WIDTH)
    mask = torch.nn.functional.pad(inputs["attention_mask"], (0, 15), value=1)
    full = model(
        **inputs | {"input_ids": output.sequences, "attention_mask": mask}, latents=latents
    )
    near = {"atol": 1e-3, "rtol": 1e-3}
    assert_close(full.latents, latents, **near)
    assert_close(full.logits[:, length - 1 : -1], torch.stack(output.logits, 1), **near)
    mean, basis = tiny.subspace()
    assert (latents - mean).norm(dim=-1).min() > 0.01
    assert_close((latents - mean) @ basis @ basis.T, latents - mean, **near)


def test_slot_and_end_tokens_are_never_sampled():
    model = tiny.wrapped("llama")
    bias = torch.zeros(len(tiny.WORDS)).index_put((torch.tensor([SLOT, END]),), torch.tensor(50.0))
    model.decoder.lm_head.register_forward_hook(lambda _, __, logits: logits + bias)
    sampling = {"do_sample": True, "temperature": 2.0, "top_k": 12, "no_repeat_ngram_size": 2}
    output = model.generate(
        torch.tensor([[8]]), num_return_sequences=16, max_new_tokens=20, **sampling
    ).tolist()
    assert sum(START in row for row in output) > 2
    for row in output:
        while row:
            size = len(SPAN) if row[0] == START else 1
            assert row[:size] == SPAN[: len(row)] if size > 1 else row[0] not in SPAN
            del row[:size]


def test_a_prompt_may_hold_spans_and_a_finished_row_is_padded():
    model = tiny.wrapped("qwen")
    ids, latents = torch.tensor([[8, *SPAN, 9, START]]), torch.randn(1, SLOTS, WIDTH)
    output = model.generate(ids, latents=latents, max_new_tokens=5, **WHOLE)
    full = model(output.sequences, latents=torch.stack([latents[0], output.latents[0]]))
    assert_close(full.latents[1], output.latents[0], atol=1e-3, rtol=1e-3)

    ids, words = torch.tensor([[8], [START]]), list(range(8, 16))
    ends = {"eos_token_id": words, "pad_token_id": EOS, "max_new_tokens": 9}
    output = model.generate(ids, **script(ids, [[], []]), **ends, **WHOLE)
    assert output.sequences[0, 2:].tolist() == [EOS] * 5
    assert [len(each) for each in output.latents] == [0, SLOTS]


def test_generation_gives_states_and_attentions_and_always_uses_a_cache():
    model, ids = tiny.wrapped("llama"), torch.tensor([[8, START]])
    model.set_attn_implementation("eager")
    extras = {"output_hidden_states": True, "output_attentions": True, "use_cache": False}
    output = model.generate(ids, max_new_tokens=3, **WHOLE, **extras)
    assert output.attentions[2][0].shape == (1, 2, 1, 4)
    assert_close(output.hidden_states[1][0][0], output.latents[0][:1])


def test_generation_refuses():
    model, ids = tiny.wrapped("llama"), torch.tensor([[8, 9]])
    for settings, message in [
        ({"num_beams": 2}, "leave out num_beams"),
        ({"generation_config": GenerationConfig(num_beams=2)}, "leave out num_beams"),
        ({"prompt_lookup_num_tokens": 2}, "leave out prompt_lookup"),
        ({"attention_mask": torch.tensor([[1, 0]])}, "padded on the right"),
        ({"pixel_values": torch.zeros(4, 3)}, "not Qwen2.5-VL"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.generate(ids, **settings)


def test_probe_swaps_what_the_slots_are_fed(monkeypatch):
    model, ids = tiny.wrapped("llama"), torch.tensor([[8], [9], [10], [11]])
    inputs = {**script(ids, [[0], [], [0, 7], [2]]), "max_new_tokens": 15}
    generate, outputs = model.generate, []

    def recorded(*args, **kwargs):
        outputs.append(generate(*args, **kwargs))
        return outputs[-1]

    monkeypatch.setattr(model, "generate", recorded)
    probe = gap.probe_latents(model, ids, **inputs)
    fed = {name: each.latents for name, each in zip(probe.completions, outputs, strict=True)}
    own = fed["own"]
    assert probe.opened.tolist() == [True, False, True, True]
    assert torch.equal(probe.completions["own"], generate(ids, **inputs)[:, 1:])
    assert not torch.equal(probe.completions["own"], probe.completions["zeros"])
    assert torch.cat(fed["zeros"]).count_nonzero() == 0
    assert_close(fed["other"], [own[2][:SLOTS], own[1], own[3].repeat(2, 1), own[0]])
    spread, mean = torch.std_mean(torch.cat(own), 0)
    assert 0.8 < ((torch.cat(fed["noise"]) - mean) / spread).std() < 1.2

    eager = {"sequence_bias": [[[START], 99.0]], "max_new_tokens": 3}
    noises = []
    for seed in (0, 1, 0):
        completions = gap.probe_latents(model, ids, seed, **eager).completions
        noises.append(outputs[-2].latents[0])
    assert torch.equal(noises[0], noises[2]) and not torch.equal(noises[0], noises[1])
    assert START in completions["own"] and START not in completions["none"]
    with pytest.raises(ValueError, match="1 of 1 rows opened a span"):
        gap.probe_latents(model, ids[:1], **eager)


@pytest.mark.parametrize(("kind", "embedded"), [("qwen", False), ("llama", False), ("llama", True)])
def test_probe_without_latents_takes_the_start_token_off_a_prompt(kind, embedded):
    model = tiny.wrapped(kind)

    def batch(*prompts):
        if kind == "qwen":
            rows = [tiny.row("red", None) | {"prompt": f"<image> {each}"} for each in prompts]
            return tiny.collator(model)(rows)
        words = tiny.tokenizer()
        words.pad_token, words.padding_side = "<eos>", "left"
        inputs = dict(words(prompts, padding=True, return_tensors="pt"))
        embeddings = model.get_input_embeddings()(inputs["input_ids"])
        return inputs | ({"inputs_embeds": -embeddings} if embedded else {})

    opened = batch("what colour <start>", "so <start>", "look red")
    none = gap.probe_latents(model, **opened, max_new_tokens=6).completions["none"]
    plain = batch("what colour", "so", "look red")
    expected = model.generate(**plain, max_new_tokens=6, suppress_tokens=[START])[:, -6:]
    assert none.tolist() == expected.tolist()


def test_training_without_labels_warns_and_still_gives_the_latent_loss():
    model, ids = tiny.wrapped("llama").train(), torch.tensor([[8, *SPAN, 9]])
    latents = torch.randn(1, SLOTS, WIDTH)
    with pytest.warns(UserWarning, match="label_smoothing_factor"):
        output = model(ids, latents=latents)
    assert_close(output.latent_loss, model(ids, labels=ids, latents=latents).latent_loss)


@pytest.mark.parametrize("kind", KINDS)
def test_saving_and_loading(kind):
    model = tiny.wrapped(kind, head="linear" if kind == "gpt2" else "gated")
    model.resize_token_embeddings(20, mean_resizing=False)
    model.generation_config.max_new_tokens = 7
    model.save_pretrained("saved")
    loaded, info = AutoModelForCausalLM.from_pretrained("saved", output_loading_info=True)
    assert not any(info.values())
    assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)
    trained = [{n for n, p in m.named_parameters() if p.requires_grad} for m in (model, loaded)]
    assert trained[0] == trained[1] and not any("visual" in name for name in trained[0])
    inputs = prompts(model)
    before, after = (each.generate(**inputs, **WHOLE) for each in (model, loaded))
    assert len(after.logits) == 7
    assert_close((after.logits, after.latents), (before.logits, before.latents))

    half = gap.GapForCausalLM.from_pretrained("saved", dtype=torch.bfloat16)
    assert half.generate(**inputs, **WHOLE).latents[1].dtype == torch.bfloat16
    ids = torch.tensor([[8, *SPAN, 9]])
    loss = half(ids, labels=ids, latents=torch.randn(1, SLOTS, WIDTH)).loss
    assert loss.dtype == torch.float32 and loss.isfinite()


def test_wrapping_leaves_the_decoder_as_it_was():
    decoder = tiny.decoder("llama", attn_implementation="eager").bfloat16()
    decoder.resize_token_embeddings(20, mean_resizing=False)
    before = copy.deepcopy(decoder.state_dict())
    model = gap.GapForCausalLM.wrap(decoder, tiny.subspace(), **tiny.TOKENS)
    assert_close(model.decoder.state_dict(), before, atol=0, rtol=0)
    assert decoder.config._attn_implementation == "eager"
    assert torch.equal(model.head.project.weight, tiny.subspace().basis.T.bfloat16())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"slots": 8}, "give a square"),
        ({"end_token_id": START}, "three different ids"),
        ({"end_token_id": 16}, "resize_token_embeddings"),
        ({"latent_weight": -1.0}, "0 or more"),
        ({"subspace": gap.Subspace(torch.zeros(3), torch.eye(3))}, "has width 3"),
    ],
)
def test_wrap_refuses(settings, message):
    given = {"subspace": tiny.subspace(), **tiny.TOKENS, **settings}
    with pytest.raises(ValueError, match=message):
        gap.GapForCausalLM.wrap(tiny.decoder("llama"), **given)


def test_fault_no_model_exists_without_its_subspace():
    model = tiny.wrapped("llama")
    with pytest.raises(ValueError, match="fit_subspace"):
        gap.GapForCausalLM.wrap(model.decoder, None, **tiny.TOKENS)
    with pytest.raises(ValueError, match="holds no subspace"):
        gap.GapForCausalLM(model.config)
    model.save_pretrained("saved")
    weights = load_file("saved/model.safetensors")
    weights = {name: each.clone() for name, each in weights.items() if name != "head.basis"}
    save_file(weights, "saved/model.safetensors", {"format": "pt"})
    with pytest.raises(ValueError, match=r"lacks head\.basis"):
        AutoModelForCausalLM.from_pretrained("saved")


@pytest.mark.parametrize("shape", [None, (1, 4, WIDTH), (2, 3, WIDTH), (3, 4, WIDTH), (2, 4, 5)])
def test_fault_no_slot_keeps_its_placeholder(shape):
    with pytest.raises(ValueError, match=r"need latents of shape \[2, 4, 24\]"):
        tiny.wrapped("llama")(torch.tensor([SPAN, SPAN]), latents=shape and torch.zeros(shape))


def test_broken_spans_are_refused():
    model = tiny.wrapped("llama")
    for tokens in (
        [8, START],
        SPAN[:-1],  # Truncated.
        SPAN[1:],
        [START, SLOT, END, 8, 8, 8],
        [START, SLOT, *SPAN],
        [*SPAN[:-1], SLOT, END],
        [8, END],
    ):
        with pytest.raises(ValueError, match="row 0 has a broken span"):
            model(torch.tensor([tokens]), latents=torch.zeros(1, SLOTS, WIDTH))


def test_collator_labels_the_response_and_may_drop_the_parser():
    model = tiny.wrapped("qwen")
    row = tiny.row("red", "<latent> <parser> blue </parser> {}")
    prompt = [tiny.SEE, *[IMAGE] * 6, tiny.SEEN, 8, 9]
    for keep, words in ((True, [14, 11, 15, 10]), (False, [10])):
        batch = tiny.collator(model, keep_parser=keep)([row])
        assert batch["input_ids"].tolist() == [[*prompt, *SPAN, *words, EOS]]
        assert batch["labels"].tolist() == [[-100] * len(prompt) + [*SPAN, *words, EOS]]
    with pytest.raises(ValueError, match="6 image tokens, and pixel_values gives 0"):
        model(**batch | {"pixel_values": None})
    for change, message in [
        ({"auxiliary_images": []}, "row 'red': the response has 1 of <latent> for 0"),
        ({"images": []}, "1 image tokens for 0 images"),
        ({"images": "a.png"}, "must be a list"),
        ({"prompt": None}, "remove_unused_columns=False"),
    ]:
        with pytest.raises(ValueError, match=message):
            tiny.collator(model)([row | change])


@pytest.mark.parametrize("field", ["images", "auxiliary_images"])
def test_fault_an_unreadable_image_does_not_become_black(field):
    Path("images").mkdir()
    tiny.picture("red").save("images/whole.png")
    tiny.picture("red").save("outside.png")
    Image.new("RGBA", (56, 56)).save("images/clear.png")
    Path("images/cut.png").write_bytes(Path("images/whole.png").read_bytes()[:100])
    Path("images/text.png").write_text("not found")
    collate = tiny.collator(tiny.wrapped("qwen"), folder="images")

    def batch(image):
        return collate([tiny.row("red") | {field: [image]}])

    assert_close(batch("whole.png"), batch(tiny.picture("red")))
    assert_close(batch("clear.png"), batch(Image.new("RGB", (56, 56), "white")))
    for image in ("absent.png", "cut.png", "text.png", "../outside.png", None):
        with pytest.raises(ValueError, match=f"row 'red': cannot read the image {image!r}"):
            batch(image)


@pytest.mark.slow
def test_trainer_teaches_qwen_to_look_and_then_answer():
    from transformers import Trainer, TrainingArguments

    decoder = tiny.decoder("qwen", initializer_range=0.05)
    rows = [tiny.row("red"), tiny.row("blue"), tiny.row("red", "{}") | {"prompt": "<image> so"}]
    crops = [crop for row in rows for crop in row["auxiliary_images"]]
    subspace = gap.fit_subspace(gap.encode_images(decoder, tiny.processor(), crops, SLOTS))
    model = gap.GapForCausalLM.wrap(decoder, subspace, slots=SLOTS, **tiny.TOKENS)
    before, collate = copy.deepcopy(model.state_dict()), tiny.collator(model)
    untrained = model(**collate(rows)).latent_loss
    settings = TrainingArguments(
        "run",
        max_steps=80,
        save_steps=75,
        learning_rate=1e-2,
        weight_decay=0.01,
        per_device_train_batch_size=2,
        gradient_accumulation_steps=2,
        activation_checkpointing=True,
        remove_unused_columns=False,
        use_cpu=True,
        report_to=[],
    )
    trainer = Trainer(model, settings, collate, rows, rows)
    trainer.train()
    assert trainer.predict(rows).predictions.shape[0] == len(rows)
    assert model(**collate(rows)).latent_loss < untrained / 3
    for name, weights in model.state_dict().items():
        fixed = "visual" in name or name in ("head.mean", "head.basis")
        assert torch.equal(weights, before[name]) == fixed, name

    resumed = AutoModelForCausalLM.from_pretrained("run/checkpoint-80")
    for weights in resumed.parameters():
        torch.nn.init.zeros_(weights)
    Trainer(resumed, settings, collate, rows).train("run/checkpoint-75")
    assert_close(resumed.state_dict(), model.state_dict(), atol=1e-4, rtol=1e-4)
    questions = collate([tiny.row("red", None), tiny.row("blue", None)])
    answers = resumed.eval().generate(**questions, max_new_tokens=10)[:, -10:]
    assert answers.tolist() == [[12, *SPAN, 13, colour, EOS] for colour in (10, 11)]
