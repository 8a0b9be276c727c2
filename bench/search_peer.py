"""Index a corpus with bm25s, ask it each query, and print what that cost as JSON."""

import json
import resource
import sys
import time
from importlib.metadata import version
from pathlib import Path

import bm25s


def texts(path: str) -> list[str]:
    with Path(path).open(encoding="utf-8") as lines:
        return [line.split("\t", 1)[1] for line in lines]


def main(corpus: str, queries: str) -> None:
    start = time.perf_counter()
    index = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    tokens = bm25s.tokenize(texts(corpus), stopwords=None, show_progress=False)
    index.index(tokens, show_progress=False)
    wall, cpu = time.perf_counter() - start, time.process_time()
    times = []
    for query in texts(queries):
        start = time.perf_counter()
        index.retrieve([sorted(set(query.split()))], k=10, show_progress=False)
        times.append(time.perf_counter() - start)
    times.sort()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    report = {
        "version": version("bm25s"),
        "wall": wall,
        "cpu": cpu,
        "peak": peak if sys.platform == "darwin" else peak * 1024,
        "median": times[len(times) // 2],
        "slow": times[len(times) * 95 // 100],
        "percall": (time.process_time() - cpu) / len(times),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
