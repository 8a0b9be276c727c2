"""Serves a saved reward model on a CPU, with as much of vLLM's /classify as assay uses."""

import argparse
import contextlib
from pathlib import Path
from typing import Any

import torch
from assay_rl._serving import BadRequest, JSONServer, Route
from transformers import AutoModelForSequenceClassification, AutoTokenizer


def classifier(folder: Path) -> Route:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
    limit = min(model.config.max_position_embeddings, tokenizer.model_max_length)

    def classify(request: dict[str, Any]) -> object:
        if request.get("use_activation") is not False:
            raise BadRequest("this server gives only raw scores: set use_activation to false")
        if isinstance(request.get("input"), str):
            ids = tokenizer(request["input"])["input_ids"]
        elif is_conversation(request.get("messages")):
            ids = tokenizer.apply_chat_template(request["messages"], return_dict=True)["input_ids"]
        else:
            raise BadRequest("send a text as input, or messages that each have a role and content")
        if not 0 < len(ids) <= limit:
            raise BadRequest(f"{len(ids)} tokens do not suit a context length of 1 to {limit}")
        with torch.inference_mode():
            score = model(torch.tensor([ids])).logits.item()
        return {"data": [{"index": 0, "probs": [score]}], "usage": {"prompt_tokens": len(ids)}}

    return classify


def is_conversation(messages: object) -> bool:
    return (
        isinstance(messages, list)
        and len(messages) > 0
        and all(isinstance(turn, dict) for turn in messages)
        and all(isinstance(turn.get(key), str) for turn in messages for key in ("role", "content"))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what the trainer's save_model wrote")
    parser.add_argument("--port", type=int, default=8000)
    options = parser.parse_args()
    if not (options.folder / "config.json").is_file():
        parser.error(f"{options.folder} has no config.json: name the folder of a saved model")
    server = JSONServer({"/classify": classifier(options.folder)}, port=options.port)
    print(f"export REWARD_MODEL_URL={server.url}/v1", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
