"""QGS from a log to a ranking: the reader, the split, the collator, the Trainer and the ranker."""

import gzip
import json
import math
import random
import re
import runpy
import sys
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close
from transformers import Trainer, TrainingArguments

from assay_rl.nn import _rows
from assay_rl.nn.qgs import (
    Collator,
    Log,
    QGSConfig,
    QGSModel,
    Ranker,
    Result,
    Search,
    Window,
    gauc,
    read_log,
)

EXAMPLE = Path(__file__).parents[3] / "examples/qgs"
FIRST = (
    '{"user": "7", "time": "2026-03-01T09:30:00Z", "query": "café", "results": ['
    '{"item": "mug", "clicked": true, "features": {"match": [0.5, 1], "age": [3]}}, '
    '{"item": "cup", "clicked": false}]}'
)
SECOND = '{"user": "7", "time": "2026-03-02", "query": "tea", "results": []}'
CLEAN = f"{FIRST}\n{SECOND}\n"
SEARCHES = [
    Search("a", [Result("bb", {"Match": [1, 2]}, True), Result("cccc", {"age": [5]}, True)], 0),
    Search("dd", [Result("bb"), Result("e", {"age": [1]})], 1),
    Search("a", [], 2),
    Search("fff", [Result("cccc"), Result("bb", {"age": [2]}, True)], 3),
]


def read(content):
    Path("log.jsonl").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_log("log.jsonl")


def embed(texts):
    return [[len(text), 1.0] for text in texts]


@pytest.fixture
def model():
    torch.manual_seed(0)
    groups = {"match": 2, "age": 1}
    return QGSModel(QGSConfig(embedding_size=2, hidden_size=8, feature_groups=groups))


VARIANTS = {
    "clean": CLEAN,
    "BOMs": f"\ufeff{FIRST}\n\ufeff{SECOND}",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": f"\n{FIRST}\n \t\n{SECOND}\n\n",
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "letter case": re.sub(r'"\w+":', lambda key: key[0].upper(), CLEAN),
    "out of order": f"{SECOND}\n{FIRST}",
    "another zone": CLEAN.replace("T09:30:00Z", " 10:30:00+01:00"),
    "numbers for ids": FIRST.replace('"7"', "7") + "\n" + SECOND.replace('"7"', "7.0"),
    "other spellings": CLEAN.replace("true", '"TRUE"').replace("false", "0").replace("[3]", '"3"'),
    "absent groups": CLEAN.replace("false", 'false, "features": {"match": null, "age": NaN}'),
    "other fields": CLEAN.replace('"query"', '"page": {"n": 1}, "query"'),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_reading(variant):
    results = [Result("mug", {"match": (0.5, 1), "age": (3,)}, True), Result("cup")]
    searches = [Search("café", results, 1772357400), Search("tea", [], 1772409600)]
    assert read(VARIANTS[variant]) == Log({"7": searches}, {"age": 1, "match": 2})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("]}", "", "not JSON at column"),
        (FIRST, "[1]", "the row is [1]: write an object"),
        ('"query"', '"q"', "the row has no 'query'"),
        ('"query"', '"User": 8, "query"', "the row has 'user' twice"),
        ('"7"', "null", "user is null"),
        ('"café"', '" "', "query is ' '"),
        ("2026-03-01T09:30:00Z", "01/03/2026", "time is '01/03/2026'"),
        ('"2026-03-01T09:30:00Z"', "5", "time is a number, unlike earlier times"),
        ("false", "0.5", "results[1].clicked is 0.5"),
        ("false", '"\\u001b[2J"', "results[1].clicked is '\\x1b[2J'"),
        (', "clicked": false', "", "results[1] has no 'clicked'"),
        ('"features"', '"feature"', "results[0] has 'feature': call it 'features'"),
        ("[0.5, 1]", "[0.5]", "results[0].features['match'] has 1 numbers, but 2 earlier"),
        ("0.5", "NaN", "results[0].features['match'] holds nan"),
        ("0.5", "1e99", "results[0].features['match'] holds 1e+99"),
        ("0.5", '"0,5"', "results[0].features['match'] holds '0,5'"),
        ("[3]", str([0] * 4097), "results[0].features['age'] is past the limit"),
        ('"results": [', '"results": [' + "0," * 1023, "results has more than 1,024"),
        ("[3]", "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_is_named(old, new, message):
    with pytest.raises(ValueError, match=re.escape(f"log.jsonl:3: {message}")):
        read(f"{FIRST}\n\n{FIRST.replace(old, new)}\n")


def test_a_bad_file_is_named(monkeypatch):
    monkeypatch.setattr(_rows, "MAX_LINE", 500)
    for content, message in [
        ("\n", "log.jsonl has no searches"),
        (f"{SECOND}\n{FIRST}".encode("latin-1"), "log.jsonl:2: not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-5], "the gzip stream is damaged"),
        (FIRST * 3, "log.jsonl:1: longer than 500"),
    ]:
        with pytest.raises(ValueError, match=message):
            read(content)


def test_fuzzed_logs_are_refused_or_give_a_finite_loss():
    draw, tokens = random.Random(0), re.findall(r'"[^"]*"|[\w.]+|\s+|.', CLEAN)
    values = ["null", "true", "[]", "{}", "[[1]]", "NaN", "-1e30", "9" * 5000, '"\\ud83d"', '"\\0"']
    accepted = 0
    for _ in range(600):
        mutant = tokens.copy()
        mutant[draw.randrange(len(tokens))] = draw.choice(values)
        try:
            log = read("".join(mutant))
        except ValueError as error:
            assert re.match(r"log.jsonl:\d: .{,300}$", str(error))
            continue
        config = QGSConfig(embedding_size=2, hidden_size=4, feature_groups=log.feature_groups)
        assert QGSModel(config)(**Collator(config, embed)(log.split(0)[0])).loss.isfinite()
        accepted += 1
    assert accepted > 10


def test_split_is_at_one_moment_for_everyone():
    old, new = ([Search("q", [], time) for time in times] for times in (range(8), (6, 9)))
    log = Log({"old": old, "new": new}, {})
    earlier, later = log.split(0.3, max_length=4)
    assert earlier == [Window("old", [], old[:4]), Window("old", old[:4], old[4:6])]
    assert later == [Window("old", old[2:6], old[6:]), Window("new", [], new)]
    assert log.split(0)[1] == []
    with pytest.raises(ValueError, match="no earlier search"):
        log.split(0.99)


def test_collating(model):
    windows = [Window("u", [], SEARCHES), Window("v", SEARCHES[:1], SEARCHES[1:2])]
    batch = Collator(model.config, embed)(windows)
    assert batch["attention_mask"].tolist() == [[1, 0, 0, 1], [1, 0, 0, 0]]
    assert batch["item_embeds"][:, 0].tolist() == [[3, 1]] * 2  # The mean of the two clicks.
    assert batch["item_features"][:, 0].tolist() == [[5, 1, 2]] * 2
    assert_close(
        batch["item_features"][0, 3], torch.tensor([2, math.nan, math.nan]), equal_nan=True
    )
    assert batch["candidate_steps"].tolist() == [[0, 0, 1, 1, 3, 3], [1, 1, -1, -1, -1, -1]]
    assert batch["candidate_ids"][:, :4].tolist() == [[0, 1, 0, 2], [0, 2, 0, 0]]
    assert batch["labels"].tolist() == [[1, 1, 0, 0, 0, 1], [0, 0, -100, -100, -100, -100]]


@pytest.mark.parametrize(
    ("features", "embedder", "message"),
    [
        ({"mach": [1, 2]}, embed, "group 'mach'"),
        ({"match": [1]}, embed, "1 numbers in the group 'match'"),
        ({"age": [math.inf]}, embed, "an infinity in the group 'age'"),
        ({}, lambda texts: torch.ones(len(texts), 3), "embedding_size is 2"),
        ({}, lambda texts: [[1, 1], [1, math.nan]], "NaN or an infinity for 'item'"),
    ],
)
def test_what_does_not_fit_the_model_is_refused(model, features, embedder, message):
    with pytest.raises(ValueError, match=message):
        Ranker(model, embedder).rank("query", [Result("item", features)])


def test_serving_gives_the_chances_that_training_saw(model):
    ranker, last = Ranker(model, embed), SEARCHES[3]
    logits = model(**Collator(model.config, embed)([Window("u", [], [*SEARCHES, last])])).logits
    expected = sorted(zip(logits[0, -2:].sigmoid().tolist(), last.results, strict=True))[::-1]
    state = ranker.remember([])
    for search in SEARCHES:
        state = ranker.remember([search], state)
    for each in (state, ranker.remember(SEARCHES)):
        ranked = ranker.rank(last.query, last.results, each)
        assert ranked == [(result, pytest.approx(chance, abs=1e-5)) for chance, result in expected]
    assert ranker.rank(last.query, last.results) != ranked
    assert ranker.rank("nothing found", [], state) == []


def test_the_trainer_trains_resumes_and_evaluates_ragged_batches(model):
    windows = [Window(str(n), [], SEARCHES[n:]) for n in (0, 1, 3)]
    windows += [Window("no results", [], SEARCHES[2:3])]

    def trainer():
        torch.manual_seed(0)
        return Trainer(
            QGSModel(model.config),
            TrainingArguments(
                "out",
                max_steps=4,
                save_steps=2,
                learning_rate=0.01,
                per_device_train_batch_size=1,
                per_device_eval_batch_size=1,
                gradient_accumulation_steps=2,
                gradient_checkpointing=True,
                use_cpu=True,
            ),
            data_collator=Collator(model.config, embed),
            train_dataset=windows,
            compute_metrics=lambda seen: {"gauc": gauc(*seen)},
        )

    whole, resumed = trainer(), trainer()
    before = whole.evaluate(windows)["eval_loss"]
    whole.train()
    resumed.train("out/checkpoint-2")
    assert_close(resumed.model.state_dict(), whole.model.state_dict())
    after, batch = whole.evaluate(windows), whole.data_collator(windows)
    assert after["eval_loss"] < before
    assert after["eval_gauc"] == gauc(whole.model(**batch).logits, batch["labels"])


@pytest.mark.slow
def test_the_example_learns_each_user_s_colour(capsys, monkeypatch):
    runpy.run_path(str(EXAMPLE / "make_log.py"))
    Path("log.jsonl").write_text(capsys.readouterr().out)
    monkeypatch.setattr(sys, "argv", ["train_qgs.py", "log.jsonl", "model"])
    runpy.run_path(str(EXAMPLE / "train_qgs.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert float(re.search(r"([\d.]+) after", printed)[1]) > 0.75
    assert "'u0': red hat" in printed and "'u1': green hat" in printed
    assert json.loads(Path("model/config.json").read_text())["model_type"] == "assay_qgs"
