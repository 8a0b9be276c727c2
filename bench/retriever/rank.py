"""Compare BM25, dense and hybrid search, and MiniLM before and after tuning on exported pairs.

    PYTHONPATH=.ci python bench/retriever/rank.py CORPUS QUERIES FOLDER

QUERIES is JSON Lines with `id`, `query` and `relevant`. It needs `assay` and `llama-server` on
PATH, and sentence-transformers[train] and gguf. What FOLDER already holds is not made again.

The queries are split in two. A model is tuned on each half and tested on the other, so every
query is tested once by a model that never saw it. Intervals are the 95% bootstrap over queries.
"""

import argparse
import json
import math
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from folds import Query, halves

METRICS = ["ndcg@10", "mrr@10", "recall@100"]
Scores = dict[str, list[float]]  # [query][metric]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def score(ranking: list[str], relevant: set[str]) -> list[float]:
    ranks = [rank for rank, passage in enumerate(ranking, 1) if passage in relevant]
    ideal = sum(1 / math.log2(rank + 2) for rank in range(min(10, len(relevant))))
    top = [rank for rank in ranks if rank <= 10]
    gain = sum(1 / math.log2(rank + 1) for rank in top)
    return [gain / ideal, 1 / top[0] if top else 0, len(ranks) / len(relevant)]


class Lab:
    def __init__(self, corpus: Path, folder: Path) -> None:
        self.corpus, self.folder = corpus, folder
        self.models: dict[str, object] = {}

    def add_model(self, name: str, source: str | Path, role: str = "--embeddings") -> None:
        gguf = (self.folder / f"{name}.gguf").resolve()
        if not gguf.exists():
            run(sys.executable, "-m", "to_gguf", source, gguf)
        flags = [role, "-t", "1", "-fa", "off"]
        self.models[name] = {"gguf": str(gguf), "gguf_args": flags, "concurrency": 1}

    def search(self, command: str, queries: list[Query], *flags: str | Path) -> str:
        recipe, file = self.folder / "models.yaml", self.folder / "queries.jsonl"
        recipe.write_text(json.dumps({"models": self.models}))
        file.write_text("".join(json.dumps(query) + "\n" for query in queries))
        inputs: list[str | Path] = ["--corpus", self.corpus, "--queries", file, "-r", recipe]
        return run("assay", "search", command, *inputs, "--store", self.folder / "store", *flags)

    def measure(self, queries: list[Query], *flags: str) -> Scores:
        """Score each query, for paired intervals, and check the means against assay's."""
        path = self.folder / "run.txt"
        figures = json.loads(self.search("eval", queries, "--json", "-o", path, *flags))
        found = defaultdict(list)
        for query, _, passage, _, value, _ in map(str.split, path.read_text().splitlines()):
            found[query].append((float(value), passage))
        scores = {
            q["id"]: score([p for _, p in sorted(found[q["id"]], reverse=True)], set(q["relevant"]))
            for q in queries
        }
        for i, metric in enumerate(METRICS):
            assert math.isclose(figures[metric], fmean(s[i] for s in scores.values())), metric
        return scores

    def tune(self, name: str, queries: list[Query]) -> None:
        pairs, model = self.folder / f"{name}.jsonl", self.folder / name
        self.search("pairs", queries, "--embedder", "embedder", "-o", pairs)
        if not model.exists():
            run(sys.executable, Path(__file__).with_name("tune.py"), pairs, model)
        self.add_model(name, model)


def estimate(values: list[float], sign: str = "") -> str:
    draws = random.Random(0)
    means = sorted(fmean(draws.choices(values, k=len(values))) for _ in range(2000))
    return f"{fmean(values):{sign}.3f} ({means[50]:{sign}.3f} to {means[-51]:{sign}.3f})"


def table(rows: dict[str, Scores]) -> None:
    """Print each row's means, and its paired difference from the first row."""
    first, baseline = next(iter(rows.items()))
    print(f"\n| Search | nDCG@10 | MRR@10 | recall@100 | nDCG@10 less that of {first} |")
    print("|---" * 5 + "|")
    for name, scores in rows.items():
        cells = [estimate([scores[q][i] for q in baseline]) for i in range(len(METRICS))]
        gain = [scores[q][0] - baseline[q][0] for q in baseline]
        print("|", " | ".join([name, *cells, "" if name == first else estimate(gain, "+")]), "|")


def main(corpus: Path, queries_file: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    queries = [json.loads(line) for line in queries_file.read_text("utf-8").splitlines() if line]
    lab = Lab(corpus, folder)
    lab.add_model("embedder", "sentence-transformers/all-MiniLM-L6-v2")
    lab.add_model("reranker", "cross-encoder/ms-marco-MiniLM-L6-v2", "--reranking")
    dense = ["--embedder", "embedder"]
    searches = {
        "BM25": [],
        "dense": dense,
        "hybrid": [*dense, "--hybrid"],
        "dense, top 20 reranked": [*dense, "--reranker", "reranker", "--rerank-depth", "20"],
    }
    rows = {name: lab.measure(queries, *flags) for name, flags in searches.items()}
    table(rows)

    unseen: Scores = {}
    seen: Scores = {}
    for i, half in enumerate(halves(queries)):
        lab.tune(f"tuned{i}", half)
        trained = {query["id"] for query in half}
        for query, scores in lab.measure(queries, "--embedder", f"tuned{i}").items():
            (seen if query in trained else unseen)[query] = scores
    table({"untuned": rows["dense"], "tuned, unseen queries": unseen, "tuned, its own": seen})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Compare searches, and tune MiniLM.")
    for argument in "corpus", "queries_file", "folder":
        parser.add_argument(argument, type=Path)
    main(**vars(parser.parse_args()))
