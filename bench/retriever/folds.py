"""Split queries in two, so that no relevant passage belongs to both halves."""

import hashlib
from typing import Any

Query = dict[str, Any]


def families(queries: list[Query]) -> list[list[Query]]:
    """Group the queries that are linked by a relevant passage."""
    groups: list[list[Query]] = []
    for query in queries:
        own = set(query["relevant"])
        linked = [g for g in groups if any(own.intersection(q["relevant"]) for q in g)]
        groups = [g for g in groups if g not in linked]
        groups.append([*(q for g in linked for q in g), query])
    return sorted(groups, key=lambda g: hashlib.sha256(g[-1]["id"].encode()).digest())


def halves(queries: list[Query]) -> list[list[Query]]:
    folds: list[list[Query]] = [[], []]
    for family in families(queries):
        min(folds, key=len).extend(family)
    return folds
