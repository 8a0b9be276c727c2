"""The rerank and embeddings routes, in the form of llama.cpp and vLLM that `assay search` asks."""

from typing import Any

from assay_rl._serving import BadRequest, Route
from assay_rl.nn.resrank._ranker import Ranker

_MAX_TEXTS = 1000


def routes(ranker: Ranker) -> dict[str, Route]:
    """A long text is cut, not refused: assay would answer a refusal by splitting the list."""

    def rerank(request: dict[str, Any]) -> object:
        query, documents = request.get("query"), _texts(request.get("documents"), "documents")
        top = request.get("top_n")
        if not isinstance(query, str):
            raise BadRequest("send query as a text")
        if top is not None and (type(top) is not int or top < 1):
            raise BadRequest("send top_n as a whole number from 1 up, or leave it out")
        try:
            ranking = ranker.rank(query, documents)
        except ValueError as error:
            raise BadRequest(str(error)) from error
        return {"results": [{"index": i, "relevance_score": score} for i, score in ranking[:top]]}

    def embeddings(request: dict[str, Any]) -> object:
        given = request.get("input")
        vectors = ranker.embed([given] if isinstance(given, str) else _texts(given, "input"))
        return {"data": [{"index": i, "embedding": v} for i, v in enumerate(vectors.tolist())]}

    return {"/v1/rerank": rerank, "/v1/embeddings": embeddings}


def _texts(value: object, name: str) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(text, str) for text in value):
        raise BadRequest(f"send {name} as a list of texts")
    if len(value) > _MAX_TEXTS:
        raise BadRequest(f"{name} has {len(value)} texts: send {_MAX_TEXTS} or fewer")
    return value
