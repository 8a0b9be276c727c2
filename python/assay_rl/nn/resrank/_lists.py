"""Reads what `assay search` writes as rows of `query`, `passages` and `labels`.

Files are UTF-8, and may be compressed with gzip. A bad line is a ValueError that names it.
"""

import gzip
import json
import math
import os
import re
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

File = str | os.PathLike[str]
Row = dict[str, Any]

_MAX_LINE = 64 << 20
_QUERY = ("qid", "_id", "id"), ("query", "question", "text")
_PASSAGE = ("pid", "_id", "id", "docid"), ("text", "contents")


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
    for where, line in _lines(path):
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
    for where, line in _lines(path):
        try:
            row = json.loads(line, parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise ValueError(f"{where}: this is no JSON object: give JSON Lines, one row a line")
        yield where, {name.strip().lower(): value for name, value in row.items()}


def _lines(path: File) -> Iterator[tuple[str, str]]:
    """Yields each line that is not blank, after its file's name and its number."""
    number, empty = 0, True
    with Path(path).open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        while True:
            number += 1
            where = f"{path}:{number}"
            try:
                raw = stream.readline(_MAX_LINE + 1)
                if len(raw) > _MAX_LINE:
                    raise ValueError(f"{where}: the line is over 64 MiB: give one row a line")
                line = raw.decode("utf-8-sig").strip()
            except (UnicodeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise ValueError(f"{where}: {error}: give UTF-8, plain or in gzip") from error
            if not raw:
                break
            if line:
                empty = False
                yield where, line
    if empty:
        raise ValueError(f"{path} is empty: there is nothing to train on")
