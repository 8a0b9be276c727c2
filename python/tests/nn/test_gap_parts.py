"""GAP's subspace, head, loss, norm diagnosis and difficulty rule."""

import json
import subprocess
from pathlib import Path

import gap_support as tiny
import pytest
import torch
from torch.nn.functional import silu
from torch.testing import assert_close

from assay_rl.nn import gap


def test_worked_example():
    line = gap.Subspace(torch.tensor([1.0, 1.0]), torch.tensor([[0.6], [0.8]]))
    head, target = gap.LatentHead(line, "linear"), torch.tensor([[[4.8, 4.4]]])
    latent = head(torch.tensor([[[3.0, 4.0]]]))  # a = Wᵀh = 5.
    assert_close(latent, torch.tensor([[[4.0, 5.0]]]))
    loss = gap.latent_loss(latent, target)
    assert loss.item() == pytest.approx(0.5)
    loss.backward()  # It is the floor.
    assert_close(head.project.weight.grad, torch.zeros(1, 2))
    for a in (4.9, 5.1):
        assert gap.latent_loss((a * line.basis.T + line.mean)[None], target) > 0.5


@pytest.mark.parametrize(
    ("variance", "rank"), [(0.5, 1), (0.9, 2), (0.949, 3), (0.95, 3), (0.951, 4), (1, 4)]
)
def test_rank_is_the_smallest_that_holds_the_variance(variance, rank):
    turn = torch.linalg.qr(torch.randn(6, 6, dtype=torch.float64)).Q
    shares = torch.tensor([60, 30, 5, 5, 0, 0], dtype=torch.float64)
    axes = shares.sqrt()[:, None] * turn
    mean, basis = gap.fit_subspace(torch.cat([axes, -axes]) + 7, variance)
    assert basis.shape == (6, rank)
    assert_close(mean, torch.full_like(mean, 7))
    assert_close(basis.T @ basis, torch.eye(rank, dtype=torch.float64))
    assert_close((axes @ basis).square().sum(), shares[:rank].sum())


def test_batches_fit_as_the_whole_does_far_from_zero():
    torch.manual_seed(0)
    targets = torch.randn(50, 4, 8, dtype=torch.float64) * torch.arange(8) + 1e7
    whole = gap.fit_subspace(targets)
    assert_close(gap.fit_subspace(iter(targets.split([1, 0, 30, 19]))), whole)
    axes = torch.linalg.svd((targets - whole.mean).flatten(0, 1)).Vh[: whole.basis.shape[1]]
    assert_close((axes @ whole.basis).abs(), torch.eye(len(axes), dtype=torch.float64))


@pytest.mark.parametrize(
    ("targets", "variance", "message"),
    [
        ([], 0.95, "0 targets do not vary"),
        (torch.ones(5, 3), 0.95, "5 targets do not vary"),
        (torch.tensor([[0.0], [torch.nan]]), 0.95, "NaN"),
        (torch.eye(3), 95, "variance is 95"),
    ],
)
def test_fit_refuses(targets, variance, message):
    with pytest.raises(ValueError, match=message):
        gap.fit_subspace(targets, variance)


def test_gated_head_follows_its_formula():
    mean, basis = space = gap.Subspace(*(each.double() for each in tiny.subspace(5)))
    head, states = gap.LatentHead(space), 500 * torch.randn(7, tiny.WIDTH, dtype=torch.float64)
    shapes = {name: list(each.shape) for name, each in head.named_parameters()}
    assert shapes == {
        "project.weight": [5, tiny.WIDTH],
        "gate.weight": [20, 5],
        "up.weight": [20, 5],
        "down.weight": [5, 20],
    }
    u = states @ basis
    a = (silu(u @ head.gate.weight.T) * (u @ head.up.weight.T)) @ head.down.weight.T
    assert_close(head(states), a @ basis.T + mean)
    assert head.to("meta")(states.to("meta")).shape == states.shape


def test_fault_the_head_called_linear_is_linear_and_starts_as_the_projection():
    mean, basis = space = tiny.subspace()
    states = torch.randn(7, tiny.WIDTH)
    projected = states @ basis @ basis.T + mean
    assert_close(gap.LatentHead(space, "linear")(states), projected)
    assert not torch.allclose(gap.LatentHead(space, "gated")(states), projected, atol=0.1)
    with pytest.raises(ValueError, match="'gated' or 'linear'"):
        gap.LatentHead(space, "mlp")


def test_loss_is_a_mean_over_spans_and_zero_without_them():
    targets = torch.tensor([1.0, 3.0]).view(2, 1, 1).expand(2, 4, 3).bfloat16()
    loss = gap.latent_loss(torch.zeros_like(targets), targets)
    assert (loss.item(), loss.dtype) == (5, torch.float32)
    assert gap.latent_loss(targets[:0], targets[:0]) == 0
    with pytest.raises(ValueError, match="spans, slots, width"):
        gap.latent_loss(targets, targets[:, :1])


@pytest.mark.parametrize("kind", ["llama", "gpt2", "qwen"])
def test_norms(kind):
    decoder, inputs = tiny.decoder(kind), {"input_ids": torch.tensor([[8, 9, 10]])}
    if kind == "qwen":
        inputs = tiny.collator(tiny.wrapped(kind))([tiny.row("red", None)])
    body, outputs = decoder.get_decoder() if kind != "gpt2" else decoder.transformer, []
    for layer in body.h if kind == "gpt2" else body.layers:
        layer.register_forward_hook(lambda _, __, output: outputs.append(output))
    torch.nn.init.constant_((body.ln_f if kind == "gpt2" else body.norm).weight, 10)

    def median(vectors):
        return pytest.approx(vectors.norm(dim=-1).quantile(0.5).item(), rel=1e-4)

    norms, ids = gap.measure_norms(decoder, **inputs), inputs["input_ids"]
    assert norms.layers == [median(each) for each in outputs]
    assert norms.output == pytest.approx(10 * tiny.WIDTH**0.5, rel=1e-3)
    assert norms.text == median(decoder.get_input_embeddings()(ids[ids != tiny.IMAGE]))
    if kind == "qwen":
        seen = decoder.get_image_features(inputs["pixel_values"], inputs["image_grid_thw"])
        assert norms.vision == median(seen.pooler_output[0])
        kinds = (ids == tiny.IMAGE).int()
        assert gap.measure_norms(decoder, **inputs, mm_token_type_ids=kinds) == norms
    else:
        padded = torch.tensor([[8, 9, 10, 0, 0, 0, 0]])
        assert gap.measure_norms(decoder, padded, padded > 0).layers == pytest.approx(norms.layers)
        assert norms.vision is None


def rows(*ids):
    return [{"id": id, "response": "a <latent>b", "auxiliary_images": ["x.png"]} for id in ids]


@pytest.fixture(scope="module")
def results(binary, tmp_path_factory) -> Path:
    """What `assay score` says of 8 samples for each question. None is a score that is missing."""
    folder = tmp_path_factory.mktemp("rates")
    scores = {"hard": [0] * 8, 7: [0] * 7 + [1], "easy": [1] * 8, "outage": [None] * 8}
    scores |= {"thin": [0] + [None] * 7, "lucky": [1] + [None] * 7}
    groups = [
        json.dumps({"id": id, "responses": [{"text": "", "rewards": {"ok": s}} for s in each]})
        for id, each in scores.items()
    ]
    (folder / "in.jsonl").write_text("\n".join([*groups, '{"id": "rejected"}']))
    (folder / "r.yaml").write_text("rewards: {ok: {type: given}}\nadvantage: {pass_reward: ok}")
    command = [binary, "score", "in.jsonl", "-r", "r.yaml", "-o", "out.jsonl", "--store", "none"]
    assert subprocess.run(command, cwd=folder, capture_output=True).returncode == 3
    return folder / "out.jsonl"


def test_only_a_question_that_always_fails_keeps_its_spans(results):
    given = rows("hard", 7, "easy", "lucky")
    plain = [row | {"response": "a b", "auxiliary_images": []} for row in given[1:]]
    lines = results.read_bytes().splitlines()
    Path("saved.jsonl").write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join(lines))
    for source in (results, "saved.jsonl", map(json.loads, lines)):
        assert gap.apply_difficulty(given, source) == [given[0], *plain]
    assert given == rows("hard", 7, "easy", "lucky")
    assert gap.apply_difficulty(rows("thin"), results, samples=1) == rows("thin")


@pytest.mark.parametrize(
    ("id", "message"),
    [
        ("outage", ":4: 'outage' has no pass_rate"),
        ("thin", "1 graded samples of the 8"),
        ("rejected", "'rejected' has no (result|pass_rate)"),
        ("unscored", "'unscored' has no result"),
        (None, r"rows\[0\] needs an id"),
    ],
)
def test_fault_an_unmeasured_row_is_not_hard(results, id, message):
    with pytest.raises(ValueError, match=message):
        gap.apply_difficulty(rows(id), results)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b'{"id": "a", "pass_rate": NaN}', "from 0 to 1"),
        (b'{"id": "a", "pass_rate": false}', "from 0 to 1"),
        (b'{"id": "a", "pass_rate": 50}', "from 0 to 1"),
        (b'{"id": "a"}\n{"id": "a"}', ":2 repeats the id 'a'"),
        (b'\n{"id": "a", "pass', ":2 is not JSON"),
        (b"{\xe9}\n", ":1: not UTF-8"),
        (b"[]", "not an object"),
    ],
)
def test_bad_results_are_refused(text, message):
    Path("results.jsonl").write_bytes(text)
    with pytest.raises(ValueError, match=message):
        gap.apply_difficulty(rows("a"), "results.jsonl")
