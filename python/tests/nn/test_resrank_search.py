"""ResRank with the real `assay search`: trained on what it writes, and serving it."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from resrank_support import COLOURS, part, tiny, tokenizer

from assay_rl._serving import BadRequest, JSONServer
from assay_rl.nn.resrank import Ranker, read_pairs, read_run
from assay_rl.nn.resrank.__main__ import main
from assay_rl.nn.resrank._routes import routes

CORPUS = [
    {"pid": f"{colour}-{animal}", "title": colour, "text": f"the {animal}"}
    for colour in COLOURS
    for animal in ("fox", "owl")
]
QUERIES = [{"id": c, "query": f"the {c}", "relevant": [f"{c}-fox", f"{c}-owl"]} for c in COLOURS]
INPUTS = "--corpus corpus.jsonl --queries queries.jsonl"
FILES = {"corpus": "corpus.jsonl", "queries": "queries.jsonl"}
TRAIN = "train --encoder encoder --reranker reranker -o model"


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def search(binary):
    def run(flags):
        command = [binary, "search", *flags.split(), "--store", "none"]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    write("corpus.jsonl", CORPUS)
    write("queries.jsonl", QUERIES)
    run(f"eval {INPUTS} -o run.txt")
    run(f"pairs {INPUTS} --negatives 3 -o pairs.jsonl")
    return run


def hits(search, flags):
    found = map(json.loads, search(f"query corpus.jsonl the red --json {flags}").splitlines())
    return [(f"{hit['title']} {hit['text']}", hit["score"]) for hit in found]


def check_reranking(search, url, ranker, depth):
    write("models.yaml", [{"models": {"resrank": {"url": url}}}])
    first = [text for text, _ in hits(search, f"--top-k {depth}")]
    got = hits(search, f"--top-k {depth} -r models.yaml --reranker resrank --rerank-depth {depth}")
    want = ranker.rank("the red", first)
    assert len(got) == depth and [i for i, _ in want] != list(range(depth))
    assert got == [(first[i], pytest.approx(score, abs=1e-5)) for i, score in want]


def test_assay_gets_the_scores_of_the_whole_list_and_the_encoders_vectors(search):
    more = [{"pid": f"p{i}", "title": "pink", "text": "the" + " owl" * i} for i in range(2, 40)]
    write("corpus.jsonl", CORPUS + more)
    ranker = Ranker(*tiny())
    with JSONServer(routes(ranker)) as server:
        check_reranking(search, f"{server.url}/v1", ranker, len(CORPUS + more))
        texts, cosines = zip(*hits(search, "-r models.yaml --embedder resrank"), strict=True)
    want = ranker.embed(texts) @ ranker.embed(["the red"])[0]
    assert cosines == pytest.approx(want.tolist(), abs=1e-5)


@pytest.mark.slow
def test_the_commands_train_in_two_stages_and_serve(search, capsys):
    for name, model in {"encoder": part("bert", 16), "reranker": part("llama", 24)}.items():
        model.save_pretrained(name)
        tokenizer().save_pretrained(name)
    search(f"pairs {INPUTS} --negatives 10 -o pairs.jsonl")
    pace = "--epochs 40 --batch-size 6 --learning-rate 0.01"
    main(f"{TRAIN} --run run.txt {INPUTS} --pairs pairs.jsonl {pace}".split())
    assert capsys.readouterr().out.count(": 6 lists") == 2 and not list(Path().glob(".model*"))

    command = [sys.executable, "-m", "assay_rl.nn.resrank", "serve", "model", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            check_reranking(search, url, Ranker.from_pretrained("model"), 12)
            figures = json.loads(search(f"eval {INPUTS} -r models.yaml --reranker resrank --json"))
            assert figures["ndcg@10"] > 0.9  # Chance is about 0.5.
        finally:
            server.terminate()


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (TRAIN, 2, "give --run, --pairs or both"),
        (f"{TRAIN} --run run.txt", 2, "go together"),
        (f"{TRAIN} --pairs p --epochs nan", 2, "above 0"),
        (f"{TRAIN} --pairs p -o .", 2, "name a new folder"),
        (f"{TRAIN} --pairs absent.jsonl", 1, "absent.jsonl"),
        ("serve .", 1, "no resrank_processor.json"),
    ],
)
def test_a_command_that_cannot_run_says_why(arguments, code, message, capsys):
    with pytest.raises(SystemExit) as stop:
        main(arguments.split())
    assert stop.value.code == code and message in capsys.readouterr().err
    assert not list(Path().iterdir())


def test_requests():
    rerank, embeddings = routes(Ranker(*tiny())).values()
    good = {"query": "red", "documents": COLOURS}
    assert rerank(good | {"top_n": 2})["results"] == rerank(good)["results"][:2]
    assert rerank(good | {"documents": []}) == {"results": []}
    assert embeddings({"input": "red"}) == embeddings({"input": ["red"]})
    for change, message in [
        ({"query": None}, "query as a text"),
        ({"documents": "red"}, "list of texts"),
        ({"documents": [{"text": "red"}]}, "list of texts"),
        ({"documents": ["red"] * 200}, "rerank fewer"),
        ({"documents": ["red"] * 1001}, "1000 or fewer"),
        ({"top_n": -1}, "top_n"),
    ]:
        with pytest.raises(BadRequest, match=message):
            rerank(good | change)


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n \r\n"), ("utf-16", "\r")])
def test_what_assay_writes_is_read_however_it_was_saved_since(search, encoding, end):
    pairs, run = read_pairs("pairs.jsonl"), read_run("run.txt", **FILES, depth=4)
    assert len(pairs) == len(run) == 6
    assert pairs[0]["labels"] == [1, 0, 0, 0, 1] and run[0]["labels"] == [2, 2, 0, 0]
    assert pairs[0]["query"] == run[0]["query"] == "the red"
    assert (
        {*pairs[0]["passages"][::4]} == {*run[0]["passages"][:2]} == {"red the fox", "red the owl"}
    )
    for file in map(Path, ["pairs.jsonl", "run.txt", *FILES.values()]):
        text = file.read_text().replace("\n", end).replace('"title"', '"Title"')
        file.write_bytes(gzip.compress(text.encode(encoding)))
    assert (read_pairs("pairs.jsonl"), read_run("run.txt", **FILES, depth=4)) == (pairs, run)
    quoted = [{"id": p["pid"], "contents": f'"{p["title"]}"\n{p["text"]}'} for p in CORPUS]
    write("corpus.jsonl", quoted)
    assert read_run("run.txt", **FILES, depth=4) == run


@pytest.mark.parametrize(
    ("pid", "text", "qid"), [("doc_id", "body", "query_id"), ("Corpus-ID", "passage", "query-id")]
)
def test_a_run_is_joined_by_the_columns_that_assay_read(search, pid, text, qid):
    want = read_run("run.txt", **FILES)
    write("corpus.jsonl", [{pid: p["pid"], "title": p["title"], text: p["text"]} for p in CORPUS])
    # Each `id`, which assay passes over, is another query's.
    others = zip(QUERIES, reversed(COLOURS), strict=True)
    write("queries.jsonl", [query | {qid: query["id"], "id": other} for query, other in others])
    search(f"eval {INPUTS} -o again.txt")
    assert read_run("again.txt", **FILES) == want


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("pairs", b"\n", "pairs is empty"),
        ("pairs", b'\n{"anchor": "a"', "pairs:2: not JSON"),
        ("pairs", b'{"anchor": "a", "positive": ["b"]}', "pairs:1: expected text under positive"),
        ("pairs", b'{"anchor": "a", "positive": "b"}', "--negatives 1"),
        ("pairs", b"caf\xe9", "pairs:1: not UTF-8"),
        ("pairs", gzip.compress(b"{}")[:-5], "pairs:1: .*gzip"),
        ("pairs", b'{"anchor": "a", "Anchor": "b"}', "pairs:1: the row has 'anchor' twice"),
        ("run", b" ", "run is empty"),
        ("run", b"red Q0 red-fox 1 nan t", "run:1: expected qid"),
        ("run", b"red red-fox 1", "run:1: expected qid"),  # The third column may be a rank.
        ("run", b"red Q0 red-fox 1 2 t\nred Q0 red-fox 2 1 t", "run:2: .*twice"),
        ("run", b"red Q0 red-elk 1 2 t", "corpus.jsonl lacks the run's id 'red-elk'"),
        ("run", b"tan Q0 red-fox 1 2 t", "queries.jsonl lacks the run's id 'tan'"),
    ],
)
def test_a_bad_file_names_its_line(name, content, message):
    write("corpus.jsonl", CORPUS)
    write("queries.jsonl", QUERIES)
    Path(name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_pairs(name) if name == "pairs" else read_run(name, **FILES)
