"""RAVE against plain attention and two ablations, on reading one cell of a pictured grid.

A sequence is 36 noisy patches, then 0 to 128 tokens of distracting text, then requests for cells.
The text names glyphs at random, so that a model which listens to it is misled. A sequence ends in
several requests, none of them answered in the input: a single one would teach too little for its
cost.
"""

import functools
import time
from typing import Any

import torch
from assay_rl.nn import rave
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import LlamaConfig, LlamaModel
from transformers.models.llama.modeling_llama import apply_rotary_pos_emb

from .harness import Experiment, Figures, Trial

PLAIN, CONSTANT, AFTER, RAVE = "plain", "constant bias", "gate after RoPE", "RAVE"
SIDE, GLYPHS, PIXELS, NOISE = 6, 10, 16, 0.5
CELLS, REQUESTS, LONGEST = SIDE * SIDE, 12, 128
WIDTH, STEPS, BATCH, RATE = 32, 500, 8, 1e-2
FONT = torch.randn(GLYPHS, PIXELS, generator=torch.Generator().manual_seed(0)).sign()

Batch = tuple[Tensor, Tensor, Tensor]  # Patches [B, 36, P], tokens [B, T] and answers [B, R].


def draw(size: int, distractors: int, requests: int, generator: torch.Generator) -> Batch:
    """A token below CELLS asks for that cell, and the others name glyphs."""
    glyphs = torch.randint(GLYPHS, (size, CELLS), generator=generator)
    patches = FONT[glyphs] + NOISE * torch.randn(size, CELLS, PIXELS, generator=generator)
    text = CELLS + torch.randint(GLYPHS, (size, distractors), generator=generator)
    asked = torch.rand(size, CELLS, generator=generator).argsort(1)[:, :requests]
    return patches, torch.cat([text, asked], 1), glyphs.gather(1, asked)


class Reader(nn.Module):  # type: ignore[misc, unused-ignore]
    """A Llama of three layers behind a linear vision tower, which adds each patch's place."""

    def __init__(self, arm: str, seed: int) -> None:
        super().__init__()
        config = LlamaConfig(
            vocab_size=CELLS + GLYPHS,
            hidden_size=WIDTH,
            intermediate_size=WIDTH,
            num_hidden_layers=3,
            num_attention_heads=2,
            num_key_value_heads=1,
            initializer_range=0.1,
            use_cache=False,
        )
        self.decoder, self.head = LlamaModel(config), nn.Linear(WIDTH, GLYPHS)
        self.tower = nn.Linear(PIXELS, WIDTH)
        self.places = nn.Parameter(torch.randn(CELLS, WIDTH))
        nn.init.normal_(self.decoder.embed_tokens.weight)
        self.gated = arm != PLAIN
        if self.gated:
            rave.attach(self.decoder, seed=seed)
        for attention in (layer.self_attn for layer in self.decoder.layers):
            if arm == CONSTANT:
                attention.rave.register_forward_hook(ignore_features)
            if arm == AFTER:
                attention.rave.register_forward_pre_hook(self.rotate)

    def rotate(self, gate: nn.Module, features: tuple[Tensor, Tensor]) -> Any:
        queries, keys = features
        angles = self.decoder.rotary_emb(keys, torch.arange(keys.shape[2])[None])
        return apply_rotary_pos_emb(queries, keys, *angles)

    def forward(self, patches: Tensor, tokens: Tensor, **options: Any) -> tuple[Tensor, Any]:
        embeds = [self.tower(patches) + self.places, self.decoder.embed_tokens(tokens)]
        if self.gated:
            options["visual_mask"] = torch.ones(len(tokens), CELLS)
        output = self.decoder(inputs_embeds=torch.cat(embeds, 1), **options)
        return self.head(output.last_hidden_state), output.attentions


def ignore_features(gate: nn.Module, _: Any, scores: tuple[Tensor, Tensor]) -> Any:
    """Leaves a layer one learned bias, tanh(Σ w_q), on the same heads and within the same bound."""
    return gate.w_q.sum().expand_as(scores[0]), torch.ones_like(scores[1])


def train(model: Reader, trial: Trial) -> float:
    """Gives the CPU seconds of a step. Every arm of a seed sees the same batches."""
    steps, generator = trial.size(STEPS), torch.Generator().manual_seed(trial.seed)
    optimiser = torch.optim.AdamW(model.parameters(), RATE, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 20, 1, 4 * (1 - step / steps))
    )
    began = time.process_time()
    for step in range(steps):
        longest = round(LONGEST * (step / (steps - 1)) ** 2)  # Short texts first: they are cheap.
        distractors = int(torch.randint(longest + 1, (), generator=generator))
        patches, tokens, answers = draw(BATCH, distractors, REQUESTS, generator)
        logits = model(patches, tokens)[0][:, -REQUESTS:]
        cross_entropy(logits.flatten(0, 1), answers.flatten()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return (time.process_time() - began) / steps


def run(trial: Trial) -> Figures:
    model = Reader(trial.arm, trial.seed)
    seconds = train(model, trial)

    model.eval().requires_grad_(False)
    test = functools.partial(draw, generator=torch.Generator().manual_seed(1000 + trial.seed))
    figures = {}
    for distractors in (0, 32, LONGEST):
        patches, tokens, answers = test(trial.size(96), distractors, REQUESTS)
        right = model(patches, tokens)[0][:, -REQUESTS:].argmax(-1) == answers
        figures[f"accuracy at {distractors}"] = right.float().mean()

    model.decoder.set_attn_implementation("eager")
    patches, tokens, _ = test(trial.size(32), LONGEST, REQUESTS)
    layers = model(patches, tokens, output_attentions=True)[1]
    weights = torch.stack([layer[:, :, -REQUESTS:, :CELLS] for layer in layers]).mean((0, 2))
    return figures | {
        "on the image": weights.sum(-1).mean(),
        "on the right patch": weights.gather(2, tokens[:, -REQUESTS:, None]).mean(),
        "ms a step": 1000 * seconds,
    }


EXPERIMENTS = [
    Experiment(
        "RAVE on reading a cell of a grid, by the number of distracting tokens",
        [PLAIN, CONSTANT, AFTER, RAVE],
        12,
        run,
        baselines=[PLAIN, CONSTANT],
    )
]
