"""ResRank on BM25's top 20, against BM25, the encoder's cosine, and itself with parts removed.

It reads data/multihop-qa under $ASSAY_REFERENCE_DIR. docs/resrank.md has the results.

Stage 1 trains on BM25's order for generated queries. Stage 2 trains on one half of the questions,
and the other half is tested, both ways round. To fit the time, MiniLM runs whole only once for
each text. Its top layer is then trained on the lower layers' output, averaged over 8 tokens.
"""

import copy
import functools
import gzip
import importlib
import json
import math
import os
import random
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from assay_rl.nn.resrank import (
    Ranker,
    ResRankModel,
    ResRankProcessor,
    ResRankTrainer,
    read_pairs,
    read_run,
)
from assay_rl.nn.resrank._model import pool
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer, LlamaConfig, LlamaModel, TrainingArguments

from ._relevance import MODEL, Row
from .harness import Experiment, Figures, Trial, binary, reference

SEEDS, QUESTIONS, DEPTH = 3, 91, 20
TOKENS, WINDOW = 96, 8
GENERATED, COARSE_DEPTH, NEGATIVES, EPOCHS = 256, 8, 10, 2
BATCH, RATE = 8, 1e-4

BM25, COSINE, RESRANK, FROZEN_ENCODER = "BM25", "Encoder cosine", "ResRank", "Frozen encoder"
TRAINED: dict[str, Row] = {
    RESRANK: {},
    "No residual": {"residual": False},
    FROZEN_ENCODER: {},
    "No L_ret": {"retrieval_weight": 0.0},
    "EOS, as in the paper": {"query_vector": False},
}
ARMS = [BM25, COSINE, *TRAINED]


class Windowed(ResRankModel):
    """Its vector is MiniLM's, plus what training has changed in the top layer's view of windows."""

    def encode(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        lengths = attention_mask.sum(1).tolist()
        texts = [tuple(ids[:n]) for ids, n in zip(input_ids.tolist(), lengths, strict=True)]
        windows, offsets = zip(*map(frozen, texts), strict=True)
        return normalize(top(self.encoder, windows) + torch.stack(offsets))


@functools.cache
def frozen(ids: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """Gives the lower layers' means over windows, and the error that using them makes at first."""
    encoder = minilm()[0]
    with torch.no_grad():
        output = encoder(torch.tensor([ids]), output_hidden_states=True)
        windows = torch.stack([w.mean(0) for w in output.hidden_states[-2][0].split(WINDOW)])
        exact = normalize(output.last_hidden_state.mean(1))
        return windows, (exact - top(encoder, [windows]))[0]


def top(encoder: nn.Module, texts: Sequence[Tensor]) -> Tensor:
    mask = pad_sequence([torch.ones(len(text), dtype=torch.bool) for text in texts], True)
    states = encoder.encoder.layer[-1](pad_sequence(list(texts), True), mask[:, None, None, :])
    return pool(states, mask, "mean")


@functools.cache
def minilm() -> tuple[nn.Module, ResRankProcessor]:
    with torch.random.fork_rng(devices=[]):
        encoder = AutoModel.from_pretrained(
            MODEL, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
        )
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    return encoder, ResRankProcessor(tokenizer, tokenizer, "rank", max_passage=TOKENS)


def new_model(kind: type[ResRankModel], **settings: Any) -> ResRankModel:
    """Gives MiniLM and a 2-layer reranker that has its vocabulary and begins as the identity."""
    encoder = copy.deepcopy(minilm()[0]).requires_grad_(False)
    encoder.encoder.layer[-1].requires_grad_(True)
    sizes = {"hidden_size": 384, "intermediate_size": 384, "num_attention_heads": 6}
    reranker = LlamaModel(
        LlamaConfig(**sizes, num_hidden_layers=2, vocab_size=4, max_position_embeddings=16384)
    )
    reranker.embed_tokens = nn.Embedding.from_pretrained(encoder.get_input_embeddings().weight)
    for layer in reranker.layers:
        nn.init.zeros_(layer.self_attn.o_proj.weight)
        nn.init.zeros_(layer.mlp.down_proj.weight)
    return kind.from_parts(encoder, reranker, **{"query_vector": True, **settings})


@dataclass
class Data:
    """A question also has `found`, the texts of BM25's best in order, and `gold`, the relevant."""

    corpus: Path
    passages: list[str]
    questions: list[Row]


@functools.cache
def load(quick: bool) -> Data:
    corpus = reference("data/multihop-qa/corpus.jsonl.gz")
    questions = [json.loads(x) for x in corpus.with_name("dev.jsonl").read_bytes().splitlines()]
    with gzip.open(corpus) as lines:
        texts = {p["pid"]: f"{p['title']} {p['text']}".strip() for p in map(json.loads, lines)}
    assert len(questions) == QUESTIONS
    questions = questions[:2] if quick else questions
    found = {row["query"]: row["passages"] for row in bm25(corpus, questions, 100)}
    for question in questions:
        question["found"] = found[question["query"].strip()]
        question["gold"] = {texts[pid] for pid in question["relevant"]}
    passages = questions[0]["found"][:DEPTH] if quick else list(texts.values())
    return Data(corpus, passages, questions)


def search(command: str, corpus: Path, queries: list[Row], *flags: str) -> tuple[Path, Path]:
    """Runs `assay search`, and gives the file that it wrote and the file of queries."""
    output, asked = Path(f"found-{os.getpid()}"), Path(f"queries-{os.getpid()}.jsonl")
    rows = ({key: query[key] for key in ("id", "query", "relevant")} for query in queries)
    asked.write_text("".join(json.dumps(row) + "\n" for row in rows))
    inputs = ["--corpus", str(corpus), "--queries", str(asked), "-o", str(output), *flags]
    subprocess.run([binary(), "search", command, *inputs], check=True, capture_output=True)
    return output, asked


def bm25(corpus: Path, queries: list[Row], depth: int) -> list[Row]:
    run, asked = search("eval", corpus, queries)
    return read_run(run, corpus=corpus, queries=asked, depth=depth)


def generate(corpus: Path, count: int) -> list[Row]:
    """Makes queries by rule: a passage's title, and six words in a row from its opening."""
    with gzip.open(corpus) as lines:
        passages = random.sample([json.loads(line) for line in lines], count)
    queries = []
    for passage in passages:
        words = passage["text"].split()[:60]
        at = random.randrange(max(len(words) - 5, 1))
        query = " ".join([passage["title"], *words[at : at + 6]])
        queries.append({"id": passage["pid"], "query": query, "relevant": [passage["pid"]]})
    return queries


def fit(model: ResRankModel, lists: list[Row], epochs: int, seed: int) -> None:
    arguments = TrainingArguments(
        per_device_train_batch_size=BATCH,
        num_train_epochs=epochs,
        learning_rate=RATE,
        seed=seed,
        use_cpu=True,
        save_strategy="no",
        disable_tqdm=True,
    )
    ResRankTrainer(model, arguments, processing_class=minilm()[1], train_dataset=lists).train()


def ndcg(question: Row, passages: list[str], scores: list[float]) -> float:
    order = sorted(range(len(passages)), key=lambda i: -scores[i])[:10]
    gain = sum(
        1 / math.log2(at + 2) for at, i in enumerate(order) if passages[i] in question["gold"]
    )
    return gain / sum(1 / math.log2(at + 2) for at in range(len(question["gold"])))


def measure(ranker: Ranker, data: Data, questions: list[Row], rerank: bool) -> dict[str, Figures]:
    """Gives each question's figures. The encoder's recall is over the whole corpus."""
    vectors, results = ranker.embed(data.passages), dict[str, Figures]()
    for question, vector in zip(
        questions, ranker.embed([q["query"] for q in questions]), strict=True
    ):
        best = question["found"][:DEPTH]
        figures = {"nDCG@10": ndcg(question, best, (ranker.embed(best) @ vector).tolist())}
        if rerank:
            figures["Its encoder's cosine"] = figures["nDCG@10"]
            shuffled = random.Random(question["id"]).sample(best, len(best))
            for name, order in {
                "nDCG@10": best,
                "Reversed": best[::-1],
                "Shuffled": shuffled,
            }.items():
                figures[name] = ndcg(question, order, ranker.score(question["query"], order))
        nearest = {data.passages[i] for i in (vectors @ vector).topk(DEPTH).indices}
        figures["Recall@20"] = fmean(text in nearest for text in question["gold"])
        results[question["id"]] = figures
    return results


def by_question(trial: Trial) -> dict[str, Figures]:
    data = load(trial.quick)
    if trial.arm == BM25:
        return {
            q["id"]: {
                "nDCG@10": ndcg(q, q["found"], [0.0] * len(q["found"])),
                "Recall@20": fmean(text in q["found"][:DEPTH] for text in q["gold"]),
            }
            for q in data.questions
        }
    model, processor = new_model(Windowed, **TRAINED.get(trial.arm, {})), minilm()[1]
    if trial.arm == COSINE:
        return measure(Ranker(model, processor), data, data.questions, rerank=False)
    if trial.arm == FROZEN_ENCODER:
        model.encoder.requires_grad_(False)
    generated = generate(data.corpus, trial.size(GENERATED))
    fit(model, bm25(data.corpus, generated, COARSE_DEPTH), 1, trial.seed)

    results: dict[str, Figures] = {}
    # bench/retriever is a folder of scripts, which a type checker cannot import from here.
    halves = importlib.import_module("bench.retriever.folds").halves(data.questions)
    for train, test in halves, halves[::-1]:
        pairs, _ = search("pairs", data.corpus, train, "--negatives", str(NEGATIVES))
        tuned = copy.deepcopy(model)
        fit(tuned, read_pairs(pairs), trial.size(EPOCHS, 1), trial.seed)
        results |= measure(Ranker(tuned, processor), data, test, rerank=True)
    return results


def means(rows: list[Figures]) -> Figures:
    return {name: fmean(row[name] for row in rows) for name in rows[0]}


def over_seeds(trial: Trial) -> Figures:
    """Runs a trial once, and leaves its figures in the scratch folder for the later tables."""
    if not (file := Path(f"resrank {trial.arm} {trial.seed}.json")).exists():
        file.write_text(json.dumps(by_question(trial)))
    return means(list(json.loads(file.read_text()).values()))


def over_questions(trial: Trial) -> Figures:
    """Gives the figures of question number `trial.seed`, from what `over_seeds` left."""
    runs = [json.loads(f.read_text()) for f in sorted(Path().glob(f"resrank {trial.arm} *.json"))]
    return means([run[sorted(run)[trial.seed]] for run in runs])


def timing(trial: Trial) -> Figures:
    """Times one list with all of MiniLM, against the same reranker reading the passages' tokens."""
    question, n = load(trial.quick).questions[trial.seed], trial.size(int(trial.arm.split()[0]))
    query, passages = question["query"], question["found"][:n]
    model, processor = new_model(ResRankModel, query_vector=False), minilm()[1]
    ranker, tokenizer = Ranker(model, processor), processor.reranker_tokenizer
    ranker.score("warm up", ["the code", "but not the cache"])

    ids = processor([{"query": query, "passages": passages}])["input_ids"][0].tolist()
    asked = len(tokenizer.tokenize(query))
    prefix = len(tokenizer.tokenize(processor.instruction)) + asked
    assert len(ids) == prefix + n + asked + 1
    tokens, mask = processor.tokens(passages, TOKENS)
    text = torch.tensor([ids[:prefix] + tokens[mask.bool()].tolist() + ids[prefix + n :]])

    def milliseconds(work: Callable[[], object]) -> float:
        began = time.process_time()
        with torch.no_grad():
            work()
        return 1000 * (time.process_time() - began)

    return {
        "Positions": len(ids),
        "Cold, ms": milliseconds(lambda: ranker.score(query, passages)),
        "Warm, ms": milliseconds(lambda: ranker.score(query, passages)),
        "Full text, positions": text.shape[1],
        "Full text, ms": milliseconds(lambda: model.reranker(text, use_cache=False)),
    }


SIZES = ["10 passages", "20 passages", "100 passages"]
EXPERIMENTS = [
    Experiment("Reranking BM25's top 20, by seed", ARMS, SEEDS, over_seeds, [COSINE]),
    Experiment(
        "The same runs by question, each a mean over the seeds. Here a seed is a question.",
        ARMS,
        QUESTIONS,
        over_questions,
        [COSINE],
    ),
    Experiment("The ablations by seed", list(TRAINED), SEEDS, over_seeds),
    Experiment("The ablations by question", list(TRAINED), QUESTIONS, over_questions),
    Experiment("CPU time to score one list", SIZES, SEEDS, timing, SIZES),
]
