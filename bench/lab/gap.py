"""GAP against other ways to feed states back, on grids of shapes; and two real models' norms."""

import copy
import functools
import json
from typing import Any, NamedTuple

import torch
from assay_rl import Assay
from assay_rl.nn import gap
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, normalize, pad, unfold
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM

from .harness import Experiment, Figures, Trial, binary, reference

WIDTH, SLOTS, CELLS, SHAPES = 48, 4, 9, 4
COLOURS = torch.tensor([[1.0, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]])
ANSWERS = SHAPES * len(COLOURS)  # The first tokens: one for each coloured shape. Cells follow.
IMAGE, START, SLOT, END = range(ANSWERS + CELLS, ANSWERS + CELLS + 4)
BASE_STEPS, STEPS, BATCH, RATE = 300, 300, 32, 3e-3

TEXT, RAW, RESCALED, FULL = "text only", "raw feedback", "rescaled feedback", "full-width head"
GAP, RULE = "GAP", "GAP with the rule"
RECIPE = {"rewards": {"right": {"type": "math"}}, "advantage": {"pass_reward": "right"}}


class Questions(NamedTuple):
    image: Tensor  # [N, CELLS, d]: one patch for each cell, at half the crop's resolution.
    cell: Tensor  # [N]: the token that asks about one.
    crop: Tensor  # [N, SLOTS, d]
    answer: Tensor  # [N]


def draw(kinds: Tensor) -> Tensor:
    """Draws discs, squares, crosses and rings [N, 3, 16, 16], each of its own size and place."""
    count, axis = len(kinds), torch.arange(16) - 7.5
    radius = torch.empty(count, 1, 1).uniform_(3, 5)
    left, top = torch.empty(2, count, 1, 1).uniform_(-3, 3)
    x, y = torch.broadcast_tensors((axis - left).abs(), (axis[:, None] - top).abs())
    far, box = x.hypot(y) / radius, x.maximum(y) / radius
    shapes = [far < 1, box < 1, (box < 1) & (x.minimum(y) < 1.25), (far < 1) & (far > 0.6)]
    ink = torch.stack(shapes)[kinds % SHAPES, torch.arange(count)]
    return ink[:, None] * COLOURS[kinds // SHAPES][..., None, None]


def questions(count: int) -> Questions:
    """The frozen encoder is a random linear map of 8 × 8 patches, plus a vector for each place."""
    weights, places = torch.randn(192, WIDTH) / 192**0.5, 0.35 * torch.randn(CELLS, WIDTH)

    def encode(pictures: Tensor) -> Tensor:
        return unfold(pictures, 8, stride=8).mT @ weights

    kinds, asked = torch.randint(ANSWERS, (count, CELLS)), torch.randint(CELLS, (count,))
    cells, row = draw(kinds.flatten()), torch.arange(count)
    image = encode(avg_pool2d(cells, 2)).view(count, CELLS, WIDTH) + places
    crop = encode(cells[row * CELLS + asked]) + places[[0, 1, 3, 4]]
    return Questions(image, ANSWERS + asked, crop, kinds[row, asked])


def prompts(model: Any, some: Questions, response: Tensor | None = None) -> dict[str, Tensor]:
    ids = pad(some.cell[:, None], (CELLS, 0), value=IMAGE)
    ids = ids if response is None else torch.cat([ids, response], 1)
    words = model.get_input_embeddings()(ids[:, CELLS:])
    return {"input_ids": ids, "inputs_embeds": torch.cat([some.image, words], 1)}


def train(model: Any, data: Questions, spans: Tensor, steps: int) -> None:
    """Rows where `spans` is set answer after a span, and the others at once."""
    optimiser = torch.optim.AdamW(model.parameters(), RATE, weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 20, 1, 3 * (1 - step / steps))
    )
    span = torch.tensor([START, *[SLOT] * SLOTS, END]).expand(BATCH, -1)
    for rows in torch.randint(len(spans), (steps, BATCH)):
        some, latent = Questions(*(each[rows] for each in data)), spans[rows]
        labels = some.answer[:, None]
        if latent.any():
            at_once = pad(labels, (0, SLOTS + 2), value=-100)
            labels = torch.cat([span, labels], 1).where(latent[:, None], at_once)
        inputs = prompts(model, some, labels.clamp(min=0))
        labels = pad(labels, (CELLS + 1, 0), value=-100)
        model(**inputs, labels=labels, latents=some.crop[latent]).loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()


def wrap(decoder: Any, subspace: gap.Subspace) -> Any:
    tokens: dict[str, Any] = {"start_token_id": START, "slot_token_id": SLOT, "end_token_id": END}
    return gap.GapForCausalLM.wrap(copy.deepcopy(decoder), subspace, slots=SLOTS, **tokens)


@functools.lru_cache(1)
def base(seed: int, quick: bool) -> tuple[Any, Questions, Questions]:
    """Gives the text-only model that every arm starts from, the training set and the test set."""
    torch.manual_seed(seed)
    size, tests = (16, 8) if quick else (4096, 512)
    every = questions(size + tests)
    data, test = Questions(*(x[:size] for x in every)), Questions(*(x[size:] for x in every))
    sizes = {"hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "num_attention_heads": 4}
    config = LlamaConfig(
        vocab_size=END + 1, num_hidden_layers=4, eos_token_id=None, initializer_range=0.05, **sizes
    )
    decoder = LlamaForCausalLM(config)
    # So small a model has no gap of its own. This makes its states about 8 times a patch's size.
    nn.init.constant_(decoder.model.norm.weight, 4)
    model = wrap(decoder, gap.fit_subspace(data.crop))
    train(model, data, torch.zeros(size, dtype=torch.bool), 2 if quick else BASE_STEPS)
    return model, data, test


@torch.no_grad()  # type: ignore[untyped-decorator, unused-ignore]
def always_failed(model: Any, data: Questions) -> Tensor:
    """Has assay score 8 samples of each question, and applies the rule to its results."""
    chances = model(**prompts(model, data)).logits[:, -1].softmax(1)
    samples = chances.multinomial(8, replacement=True).tolist()
    groups = [
        {"id": str(i), "reference": str(right), "responses": [rf"\boxed{{{a}}}" for a in answers]}
        for i, (right, answers) in enumerate(zip(data.answer.tolist(), samples, strict=True))
    ]
    binary()
    with Assay(recipe=RECIPE, store="none") as assay:
        results = assay.score(groups)
    rows = [{"id": group["id"], "response": "<latent>"} for group in groups]
    return torch.tensor([bool(row["response"]) for row in gap.apply_difficulty(rows, results)])


@functools.lru_cache(1)
def trained(arm: str, seed: int, quick: bool) -> tuple[Any, Tensor]:
    start, data, _ = base(seed, quick)
    torch.manual_seed(seed + 1000)
    basis = torch.eye(WIDTH) if arm == FULL else start.head.basis
    model = wrap(start.decoder, gap.Subspace(start.head.mean, basis))
    if arm == RAW:
        model.head = nn.Identity()
    spans = always_failed(start, data) if arm == RULE else torch.full(data.cell.shape, arm != TEXT)
    torch.manual_seed(seed + 2000)  # Every arm sees the same batches.
    train(model, data, spans, 2 if quick else STEPS)
    return model.eval(), spans


@torch.no_grad()  # type: ignore[untyped-decorator, unused-ignore]
def evaluate(model: Any, data: Questions, test: Questions, rescale: bool) -> Figures:
    size = data.crop.norm(dim=-1).mean()
    if rescale:
        model = copy.deepcopy(model)
        model.head.register_forward_hook(lambda _, __, states: size * normalize(states, dim=-1))

    def accuracy(tokens: Tensor) -> Tensor:
        after_span = tokens[:, 0] == START
        return (tokens[:, -1].where(after_span, tokens[:, 0]) == test.answer).float().mean()

    inputs: dict[str, Any] = {**prompts(model, test), "max_new_tokens": SLOTS + 3}
    output = model.generate(**inputs, return_dict_in_generate=True)
    tokens = output.sequences[:, CELLS + 1 :]
    opens = tokens[:, 0] == START
    figures = {"accuracy": accuracy(tokens), "opens a span": opens.float().mean()}
    if opens.sum() > 1:
        figures["latent / patch norm"] = torch.cat(output.latents).norm(dim=-1).mean() / size
        swapped = gap.probe_latents(model, **inputs).completions
        figures |= {name: accuracy(swapped[name]) for name in ("zeros", "noise", "other")}
        rows = torch.arange(len(tokens))
        told = model.generate(**inputs, intervention=lambda _, fed: test.crop[rows, fed % SLOTS])
        figures["true"] = accuracy(told[:, CELLS + 1 :])
    return figures


def shapes(trial: Trial) -> Figures:
    """Rescaling needs no training, so that arm is the raw arm's model."""
    model, spans = trained(RAW if trial.arm == RESCALED else trial.arm, trial.seed, trial.quick)
    _, data, test = base(trial.seed, trial.quick)
    figures = evaluate(model, data, test, trial.arm == RESCALED)
    return {**figures, "rows with a span": spans.float().mean()}


def norms(trial: Trial) -> Figures:
    """The text is the start of 16 GSM8K questions."""
    lines = reference("data/gsm8k-rollouts/cases.jsonl").read_text("utf-8").splitlines()
    texts = [json.loads(line)["prompt"] for line in lines[: trial.size(16, least=1)]]
    tokenizer = AutoTokenizer.from_pretrained(trial.arm)
    tokenizer.pad_token = tokenizer.eos_token
    batch = tokenizer(texts, padding=True, truncation=True, max_length=trial.size(32))
    model = AutoModelForCausalLM.from_pretrained(trial.arm, dtype=torch.float32)
    text, _, layers, output = gap.measure_norms(model, **batch.convert_to_tensors("pt"))
    assert text is not None
    depths = {"first layer": 1, "a third up": len(layers) // 3, "two thirds": 2 * len(layers) // 3}
    return {
        "embedding": text,
        **{name: layers[depth - 1] for name, depth in depths.items()},
        "before the final norm": layers[-1],
        "after it": output,
        "before / embedding": layers[-1] / text,
        "after / embedding": output / text,
    }


MODELS = ["HuggingFaceTB/SmolLM2-135M", "openai-community/gpt2"]
EXPERIMENTS = [
    Experiment("Median norms of embeddings and states", MODELS, 1, norms, baselines=MODELS),
    Experiment("GAP on grids of shapes", [TEXT, RAW, RESCALED, FULL, GAP, RULE], 5, shapes),
]
