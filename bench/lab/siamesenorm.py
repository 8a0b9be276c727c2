"""SiameseNorm against Pre-Norm and Post-Norm, on bytes. docs/siamesenorm.md has the results.

Within a seed, all arms and rates have the same batches and start from the same matrices.
"""

import functools
import gzip
import json
import statistics
import time
from typing import Any

import torch
from assay_rl.nn.siamesenorm import SiameseNormConfig, SiameseNormForCausalLM
from torch import Tensor, nn
from transformers import LlamaConfig, LlamaForCausalLM, get_cosine_schedule_with_warmup
from transformers.models.llama.modeling_llama import LlamaDecoderLayer

from .harness import Experiment, Figures, Trial, reference

PRE, POST = "Pre-Norm", "Post-Norm"
FORMS = ["post_pre", "hybrid_pre"]
DEPTHS, RATES, SEEDS = (4, 16), (0.001, 0.003, 0.01), 3
STEPS, BATCH, LENGTH, WINDOWS = 180, 4, 64, 128
SHAPE = {
    "vocab_size": 256,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_attention_heads": 2,
    "use_cache": False,
}
MARGIN = 0.1  # A run has diverged unless it beats the bytes' frequencies by so many nats.


class PostNormLayer(LlamaDecoderLayer):  # type: ignore[misc, unused-ignore]
    """Each norm closes the sub-layer before it. The first normalises the embeddings, as in BERT."""

    def forward(self, x: Tensor, **kwargs: Any) -> Tensor:
        x = self.input_layernorm(x)
        x = self.post_attention_layernorm(x + self.self_attn(x, **kwargs)[0])
        return x + self.mlp(x)


def build(arm: str, depth: int, seed: int) -> nn.Module:
    settings = SHAPE | {"num_hidden_layers": depth}
    torch.manual_seed(seed)
    model = LlamaForCausalLM(LlamaConfig(**settings))
    start = model.state_dict()
    if arm == POST:
        model.model.layers = nn.ModuleList(PostNormLayer(model.config, i) for i in range(depth))
    elif arm in FORMS:
        model = SiameseNormForCausalLM(SiameseNormConfig(form=arm, **settings))
    unset = model.load_state_dict(start, strict=False).missing_keys
    assert all("norm" in name for name in unset)
    return model


@functools.cache
def corpus() -> tuple[Tensor, Tensor]:
    """Gives the bytes to train on, and windows spread over the tenth of paragraphs held out."""
    with gzip.open(reference("data/multihop-qa/corpus.jsonl.gz")) as lines:
        rows = [json.loads(line) for line in lines]
    held_out = set(sorted({row["title"] for row in rows})[::10])

    def text(held: bool) -> Tensor:
        texts = (row["text"] for row in rows if (row["title"] in held_out) == held)
        return torch.tensor(list("\n".join(texts).encode()))

    windows = text(True).unfold(0, LENGTH + 1, LENGTH)
    return text(False), windows[:: len(windows) // WINDOWS][:WINDOWS]


def counting_loss() -> float:
    """Gives the held-out loss of a model that knows only how often each byte occurs."""
    train, test = corpus()
    counts = train.bincount(minlength=256) + 1
    return float(-(counts / counts.sum()).log()[test[:, 1:]].mean())


def loss(model: nn.Module, windows: Tensor) -> Tensor:
    logits = model(windows[:, :-1]).logits
    return nn.functional.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten())


def fit(model: nn.Module, batches: Tensor, rate: float) -> tuple[Tensor, float]:
    """Gives each step's gradient norm before clipping, and the CPU seconds that a step took."""
    weights = list(model.parameters())
    optimiser = torch.optim.Adam(weights, lr=rate, betas=(0.9, 0.95), fused=True)
    schedule = get_cosine_schedule_with_warmup(optimiser, len(batches) // 10, len(batches))
    norms, began = [], time.process_time()
    for batch in batches:
        optimiser.zero_grad()
        loss(model, batch).backward()
        norms.append(nn.utils.clip_grad_norm_(weights, 1.0, foreach=True))
        optimiser.step()
        schedule.step()
    return torch.stack(norms), (time.process_time() - began) / len(batches)


def run(depth: int, trial: Trial) -> Figures:
    train, test = corpus()
    starts = torch.randint(len(train) - LENGTH, (trial.size(STEPS), BATCH))
    batches = train.unfold(0, LENGTH + 1, 1)[starts]
    losses, gradients, seconds = {}, {}, []
    for rate in RATES[: trial.size(len(RATES), 1)]:
        model = build(trial.arm, depth, trial.seed)
        norms, each = fit(model, batches, rate)
        with torch.no_grad():
            losses[f"loss, {rate}"] = float(loss(model.eval(), test[: trial.size(WINDOWS)]))
        gradients[f"peak gradient, {rate}"] = float(norms[len(norms) // 10 :].max())
        seconds.append(each)
    diverged = sum(not value < counting_loss() - MARGIN for value in losses.values())
    cost = {"diverged": diverged, "ms a step": 1000 * statistics.fmean(seconds)}
    return losses | gradients | cost


EXPERIMENTS = [
    Experiment(
        f"{depth} blocks, by learning rate",
        [PRE, POST, *FORMS],
        SEEDS,
        functools.partial(run, depth),
    )
    for depth in DEPTHS
]
