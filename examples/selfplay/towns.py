"""A world small enough for a random model, in which one token is a whole action.

Nothing here is particular to assay.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import tokenizers
import torch
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

RESULTS = {
    "<search>builders</search>": "Mira Holt built the bridge. Oren Pike built the tower.",
    "<search>towns</search>": "The bridge stands in Veymouth. The tower stands in Carrow.",
}
QUESTIONS = {
    "In which town stands the thing that Mira Holt built?": "Veymouth",
    "In which town stands the thing that Oren Pike built?": "Carrow",
}
ANSWERS = list(QUESTIONS.values())
# What the policy can write. A prompt, or a search's result, is one token that it cannot.
ACTIONS = [
    *RESULTS,
    *(f"<question>{question}</question>" for question in QUESTIONS),
    *(f"<answer>{answer}</answer>" for answer in ANSWERS),
]
WORDS = [*ACTIONS, *QUESTIONS, *ANSWERS, "<information>…</information>", "<pad>", "<eos>"]


def tokenizer() -> PreTrainedTokenizerFast:
    core = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: i for i, word in enumerate(WORDS)})
    )
    return PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", eos_token="<eos>")


def model() -> LlamaForCausalLM:
    torch.manual_seed(0)
    return LlamaForCausalLM(
        LlamaConfig(
            vocab_size=len(WORDS),
            hidden_size=32,
            intermediate_size=32,
            num_hidden_layers=1,
            num_attention_heads=2,
            pad_token_id=WORDS.index("<pad>"),
            eos_token_id=WORDS.index("<eos>"),
            bos_token_id=None,
        )
    )


class _Reader(BaseHTTPRequestHandler):
    """Answers a question if it is shown both results."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        shown = request["messages"][-1]["content"]
        found = [answer for question, answer in QUESTIONS.items() if question in shown]
        reply = {
            "reasoning": "by script",
            "finding": "one" if all(result in shown for result in RESULTS.values()) else "none",
            "answer": found[0],
            # It is asked as a judge only about an answer that is not the reference.
            "reason": "another town",
            "verdict": "differs",
        }
        choice = {"message": {"content": json.dumps(reply)}, "finish_reason": "stop"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def reader() -> Iterator[str]:
    """Serves a scripted reader and judge, and gives its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Reader) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
