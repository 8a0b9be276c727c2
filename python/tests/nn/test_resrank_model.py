"""ResRank as a Hugging Face model, its passage cache, and its trainer."""

import dataclasses
import math

import pytest
import torch
from resrank_support import COLOURS, WORDS, part, tiny
from torch.nn.functional import cosine_similarity, normalize
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForCausalLM, TrainingArguments

from assay_rl.nn.resrank import Ranker, ResRankModel, ResRankProcessor, ResRankTrainer

PASSAGES = ["the red fox", "owl", "the blue owl the green fox"]
ROWS = [
    {"query": "red fox", "passages": PASSAGES, "labels": [2, 0, 1]},
    {"query": "the owl the owl", "passages": ["gold", "owl"], "labels": [0, 1]},
    {"query": "", "passages": [], "labels": []},
]
VARIANTS = [
    {},
    {"width": 16, "attention": "eager", "pooling": "first", "residual": False},
    {"encoder": "qwen3", "reranker": "qwen3", "pooling": "last"},
    {"reranker": "gpt2", "query_vector": True},
]


def calls(module, argument):
    seen = []
    module.register_forward_pre_hook(lambda _, __, kw: seen.append(kw[argument]), with_kwargs=True)
    return seen


@pytest.mark.parametrize("n", [1, 10, 100])
def test_one_pass_and_one_position_for_each_passage(n):
    model, processor = tiny()
    seen = calls(model.reranker, "inputs_embeds")
    scores = Ranker(model, processor).score("the red fox", ["owl " * (1 + i) for i in range(n)])
    assert len(scores) == n
    assert [inputs.shape[1] for inputs in seen] == [(2 + 3) + n + 3 + 1]


@pytest.mark.parametrize("query_vector", [False, True])
@pytest.mark.parametrize("residual", [False, True])
def test_scores_follow_the_formula(residual, query_vector):
    model, processor = tiny(residual=residual, query_vector=query_vector)

    def ids(text):
        return torch.tensor([WORDS.index(word) for word in text.split()])

    def vectors(texts):
        means = [model.encoder(ids(text)[None]).last_hidden_state.mean(1) for text in texts]
        return normalize(model.projection(torch.cat(means)))

    table, e, norm = model.get_input_embeddings(), vectors(PASSAGES), model.config.input_norm
    assert norm == pytest.approx(table.weight.norm(dim=1).median().item())
    last = norm * vectors(["red fox"]) if query_vector else table(ids("<end>"))
    inputs = torch.cat([table(ids("rank the red fox")), norm * e, table(ids("red fox")), last])
    states = model.reranker(inputs_embeds=inputs[None]).last_hidden_state[0]
    output = model(**processor(ROWS[:1]))
    want = cosine_similarity(states[-1:], normalize(states[4:7]) + residual * e)
    assert_close(output.scores[0], want)
    assert_close(output.norm_ratio, states[4:7].norm(dim=1).mean())
    assert_close(output.loss, output.rank_loss + 0.1 * output.retrieval_loss)


@pytest.mark.parametrize("variant", VARIANTS)
def test_batches_the_cache_and_a_saved_copy_agree(variant):
    model, processor = tiny(**variant)
    output, ranker = model(**processor(ROWS)), Ranker(model, processor)
    for row, scores in zip(ROWS, output.scores.tolist(), strict=True):
        alone = ranker.score(row["query"], row["passages"])
        assert scores == pytest.approx(alone + [-math.inf] * (3 - len(alone)), abs=1e-5)
    assert_close(output.loss, sum(model(**processor([row])).loss for row in ROWS) / 2)

    model.save_pretrained("saved")
    processor.save_pretrained("saved")
    loaded, report = AutoModel.from_pretrained("saved", output_loading_info=True)
    assert not any(report.values())
    assert_close(dict(loaded(**ResRankProcessor.from_pretrained("saved")(ROWS))), dict(output))
    half = Ranker.from_pretrained("saved", dtype=torch.bfloat16, attn_implementation="eager")
    assert half.model.reranker.dtype == half.model.encoder.dtype == torch.bfloat16
    assert half.model.reranker.config._attn_implementation == "eager"
    assert half.score("red fox", PASSAGES) == pytest.approx(output.scores[0].tolist(), abs=0.05)


def test_joining_keeps_the_weights_and_drops_a_head():
    parts = part("bert", 16), AutoModelForCausalLM.from_config(part("llama", 24).config)
    before = [{k: v.clone() for k, v in p.base_model.state_dict().items()} for p in parts]
    model = ResRankModel.from_parts(*parts)
    assert_close([dict(model.encoder.state_dict()), dict(model.reranker.state_dict())], before)
    assert model.reranker.config._attn_implementation == "sdpa"
    model.resize_token_embeddings(20, mean_resizing=False)
    model.save_pretrained("saved")
    assert AutoModel.from_pretrained("saved").get_input_embeddings().num_embeddings == 20


def test_the_rank_loss_reaches_both_models_with_or_without_checkpointing():
    gradients = []
    for checkpointing in False, True:
        model, processor = tiny(retrieval_weight=0.0, residual=False)
        if checkpointing:
            model.activation_checkpointing_enable()
        assert model.encoder.is_activation_checkpointing == checkpointing
        model.train()(**processor(ROWS)).loss.backward()
        gradients.append({k: p.grad for k, p in model.named_parameters() if "pooler" not in k})
    assert all(gradient.any() for name, gradient in gradients[0].items() if "bias" not in name)
    assert_close(*gradients)


def test_the_retrieval_loss_trains_the_encoder_alone():
    def gradients(weight):
        model, processor = tiny(retrieval_weight=weight)
        model(**processor(ROWS)).loss.backward()
        return [p.get_input_embeddings().weight.grad for p in (model.encoder, model.reranker)]

    (encoder, reranker), (encoder_without, reranker_without) = gradients(0.1), gradients(0.0)
    assert not encoder.allclose(encoder_without, atol=1e-4)
    assert_close(reranker, reranker_without)


def test_empty_lists_ties_odd_texts_and_order():
    model, processor = tiny()
    ranker = Ranker(model.train(), processor)
    assert ranker.rank("owl", []) == [] and ranker.embed([]).shape == (0, 16)
    assert len(ranker.score("", ["", "\ud800", "owl " * 9999, "", "<end>"])) == 5
    forwards = ranker.score("owl", PASSAGES)
    assert ranker.score("owl", PASSAGES) == forwards and model.encoder.training  # No dropout.
    assert ranker.score("owl", PASSAGES[::-1])[::-1] != pytest.approx(forwards)
    assert processor([{"query": "<end>", "passages": []}])["input_ids"].eq(1).sum() == 1
    torch.nn.init.zeros_(model.reranker.norm.weight)
    assert ranker.rank("owl", PASSAGES) == [(0, 0), (1, 0), (2, 0)]
    torch.nn.init.constant_(model.reranker.norm.weight, math.nan)
    with pytest.raises(FloatingPointError):
        ranker.rank("owl", PASSAGES)


def test_prefixes_reach_the_encoder_alone():
    model, processor = tiny(query_vector=True)
    processor = dataclasses.replace(processor, query_prefix="pink ", passage_prefix="grey ")
    batch = processor([{"query": "fox", "passages": ["owl"]}])
    spelt = {k: " ".join(WORDS[i] for i in v[0]) for k, v in batch.items() if k.endswith("_ids")}
    assert list(spelt.values()) == ["rank the fox <end> fox <end>", "pink fox", "grey owl"]
    assert Ranker(model, processor).score("fox", ["owl"]) == model(**batch).scores[0].tolist()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda m, p: tiny(pooling="max"), "one of mean"),
        (lambda m, p: tiny(residuals=False), "no setting residuals"),
        (lambda m, p: m.from_parts(m.encoder, m.encoder), "twice"),
        (lambda m, p: m.from_parts(m.encoder.bfloat16(), m.reranker), "same dtype"),
        (lambda m, p: Ranker(m, p).score("owl", ["fox"] * 124), "129 positions of 128"),
        (lambda m, p: Ranker(m, p).score("owl", "fox"), "list of texts"),
        (lambda m, p: p([ROWS[0] | {"labels": [1]}]), "one finite number"),
        (lambda m, p: p([ROWS[0] | {"labels": [1, 0, math.nan]}]), "one finite number"),
        (lambda m, p: p([ROWS[0], ROWS[1] | {"labels": None}]), "only some rows"),
        (lambda m, p: Ranker.from_pretrained("."), "no resrank_processor.json"),
    ],
)
def test_misuse_says_what_to_try(misuse, message):
    with pytest.raises(ValueError, match=message):
        misuse(*tiny())


def test_the_cache_encodes_only_what_it_lacks_and_drops_the_least_used():
    model, processor = tiny()
    ranker, seen = Ranker(model, processor, cache_size=2), calls(model.encoder, "input_ids")
    for passages, new in [("red blue red", 2), ("red", 0), ("gold", 1), ("red", 0), ("blue", 1)]:
        seen.clear()
        ranker.score("owl", passages.split())
        assert sum(map(len, seen)) == new
        model.reranker.norm.weight.data += 1  # The reranker's weights are not the cache's concern.
    assert len(Ranker(model, processor, cache_size=0).score("owl", PASSAGES)) == 3


def fused_step(ranker):
    ranker.model(**ranker.processor(ROWS)).loss.backward()
    torch.optim.AdamW(ranker.model.parameters(), fused=True).step()


@pytest.mark.parametrize(
    "change",
    [
        fused_step,
        lambda r: r.model.encoder.get_input_embeddings().weight.detach()[5, 2].add_(1),
        lambda r: r.model.encoder.embeddings.LayerNorm.bias.data.add_(1),
        lambda r: r.model.encoder.load_state_dict(part("bert", 16).state_dict()),
        lambda r: r.model.bfloat16(),
        lambda r: setattr(r.model.config, "pooling", "first"),
        lambda r: setattr(r, "processor", dataclasses.replace(r.processor, max_passage=4)),
    ],
)
def test_no_vector_outlives_its_encoder(change):
    ranker = Ranker(*tiny())
    before = ranker.embed(PASSAGES)
    change(ranker)
    after = ranker.embed(PASSAGES)
    assert not after.equal(before)
    assert after.equal(Ranker(ranker.model, ranker.processor).embed(PASSAGES))


def test_the_trainer_shuffles_learns_logs_and_resumes():
    # The answer is always listed first, which only shuffling keeps the model from learning.
    rows = [
        {"query": c, "passages": (COLOURS[i:] + COLOURS[:i])[:n], "labels": [1] + [0] * (n - 1)}
        for i, c in enumerate(COLOURS)
        for n in (4, 6)
    ]

    def trained(checkpoint=None):
        model, processor = tiny()
        arguments = TrainingArguments(
            "out",
            max_steps=60,
            save_steps=55,
            logging_steps=30,
            learning_rate=0.01,
            per_device_train_batch_size=12,
            use_cpu=True,
        )
        trainer = ResRankTrainer(model, arguments, processing_class=processor, train_dataset=rows)
        seen = calls(model, "lists"), calls(model, "labels")
        trainer.train(checkpoint)
        return trainer, *map(torch.cat, seen)

    trainer, lists, labels = trained()
    assert set(labels.argmax(1).tolist()) == set(range(6)) and lists[:, :4].min() == 0
    ranker = Ranker.from_pretrained("out/checkpoint-60")
    assert [ranker.rank(colour, COLOURS)[0][0] for colour in COLOURS] == list(range(6))
    log = trainer.state.log_history[0]
    assert log["loss"] == pytest.approx(log["rank_loss"] + 0.1 * log["retrieval_loss"], rel=1e-3)
    assert log["norm_ratio"] > 1
    prediction = trainer.predict(rows)
    assert prediction.predictions.shape == (12, 6) and prediction.metrics["test_loss"] < log["loss"]
    assert_close(trained("out/checkpoint-55")[0].model.state_dict(), trainer.model.state_dict())
