"""Reads what `assay search` writes as rows of `query`, `passages` and `labels`."""

import math
import re
from collections.abc import Collection, Iterator
from typing import Any

from assay_rl.nn._rows import File, lines, objects

Row = dict[str, Any]

# The names of an id and of a text, in the order in which `assay search` prefers them.
_QUERY = ("qid", "query_id", "_id", "id"), ("query", "question", "text")
_PASSAGE = (
    ("pid", "_id", "id", "docid", "doc_id", "docno", "corpus_id", "passage_id"),
    ("text", "contents", "passage", "content", "body"),
)


def read_pairs(path: File) -> list[Row]:
    """Reads the output of `assay search pairs`, and gives one list for each query.

    Its positives are labelled 1, and its negatives 0 unless another line has them as positives.
    """
    lists: dict[str, dict[str, int]] = {}
    for where, row in _objects(path):
        labels = lists.setdefault(_field(where, row, "anchor"), {})
        labels[_field(where, row, "positive")] = 1
        negatives = [name for name in row if re.fullmatch(r"negative(_\d+)?", name)]
        if not negatives:
            raise ValueError(f"{where}: there is no negative_1: export with --negatives 1 or more")
        for name in negatives:
            labels.setdefault(_field(where, row, name), 0)
    if not lists:
        raise _empty(path)
    return [
        {"query": query, "passages": list(labels), "labels": list(labels.values())}
        for query, labels in lists.items()
    ]


def read_run(path: File, *, corpus: File, queries: File, depth: int = 20) -> list[Row]:
    """Reads a run from `assay search eval -o`, and gives each query's best `depth` passages.

    A label is the number of those that score lower. `corpus` and `queries` are JSON Lines with the
    columns that `assay search` takes, and only the texts that are needed are kept.
    """
    if depth < 2:
        raise ValueError(f"depth is {depth}: a list needs 2 passages or more")
    best = {
        qid: sorted(hits.items(), key=lambda hit: -hit[1])[:depth]
        for qid, hits in _scores(path).items()
    }
    asked = _texts(queries, best, *_QUERY)
    passages = _texts(
        corpus, {pid for hits in best.values() for pid, _ in hits}, *_PASSAGE, "title"
    )
    return [
        {
            "query": asked[qid],
            "passages": [passages[pid] for pid, _ in hits],
            "labels": [sum(other < score for _, other in hits) for _, score in hits],
        }
        for qid, hits in best.items()
    ]


def _scores(path: File) -> dict[str, dict[str, float]]:
    run: dict[str, dict[str, float]] = {}
    for where, line in lines(path):
        try:
            qid, _, pid, _, number, _ = line.split()
            score = float(number)
        except ValueError:
            score = math.nan
        if not math.isfinite(score):
            raise ValueError(f"{where}: expected qid Q0 pid rank score tag, with a finite score")
        if pid in run.setdefault(qid, {}):
            raise ValueError(f"{where}: query {qid!r} has passage {pid!r} twice: keep one")
        run[qid][pid] = score
    if not run:
        raise _empty(path)
    return run


def _texts(
    path: File,
    wanted: Collection[str],
    ids: tuple[str, ...],
    bodies: tuple[str, ...],
    head: str = "",
) -> dict[str, str]:
    """Gives texts by id. A passage is its title, a space and its text, as assay sends it."""
    texts: dict[str, str] = {}
    for where, row in _objects(path):
        if (key := _field(where, row, *ids)) not in wanted:
            continue
        if key in texts:
            raise ValueError(f"{where}: the id {key!r} is repeated: keep one")
        title = _field(where, row, head) if head and row.get(head) else ""
        text = _field(where, row, *bodies)
        if not title and "contents" in row:  # Search-R1 quotes the title on the first line.
            text = re.sub(r'\A"(.*)"\n', r"\1 ", text)
        texts[key] = f"{title} {text}".strip()
    if absent := [key for key in wanted if key not in texts]:
        raise ValueError(
            f"{path} lacks the run's id {min(absent)!r}: name the file it was made from"
        )
    return texts


def _field(where: str, row: Row, *names: str) -> str:
    value = next((row[name] for name in names if row.get(name) is not None), None)
    if not isinstance(value, str):
        raise ValueError(f"{where}: expected text under {' or '.join(names)}")
    return value.strip()


def _objects(path: File) -> Iterator[tuple[str, Row]]:
    """A number keeps its spelling, which is what a run has for an id."""
    for where, row in objects(path, parse_int=str, parse_float=str):
        yield where, {name.replace("-", "_"): value for name, value in row.items()}


def _empty(path: File) -> ValueError:
    return ValueError(f"{path} is empty: there is nothing to train on")
