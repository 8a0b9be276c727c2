"""The sampler and the loss of masked diffusion, against vectors and exact enumeration."""

import itertools
import json
import math

import pytest

torch = pytest.importorskip("torch")

from assay_rl.losses import MaskedDiffusion, _diffusion_rates, masked_diffusion_loss  # noqa: E402
from assay_rl.losses._diffusion_draws import row_draws, stratified_draws, token_draws  # noqa: E402
from assay_rl.losses._diffusion_ema import Bin  # noqa: E402
from assay_rl.losses._diffusion_loss import corrupt  # noqa: E402
from assay_rl.losses._diffusion_rates import RateDensity, fit_epr  # noqa: E402

MASK, DELIMITER = 5, 4
ROW = torch.tensor([[0, 1, 2, 3, 1, DELIMITER, 2, 0]])
ALL = torch.ones_like(ROW, dtype=torch.bool)
BITS = 2 ** torch.arange(8)
MASKS = (torch.arange(256)[:, None] & BITS) > 0
# A frozen model of ROW: its logits under each mask. The more is masked, the worse it does.
LOGITS = torch.randn(256, 8, 5, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
LOGITS += 3 * (1 - MASKS.double().mean(1))[:, None, None] * torch.eye(5)[ROW[0]]


def frozen(noise, logits=LOGITS):
    return logits[((noise.tokens == MASK) * BITS).sum(1)]


def exact(boost=0.0, eligible=ALL[0], logits=LOGITS):
    """The mean loss, by every mask and a sum over t."""
    p = 0.999 * even(500)[:, None, None] + 0.001
    p = (p + boost * (ROW == DELIMITER)).clamp(max=1)
    chance = torch.where(MASKS, p * eligible, 1 - p * eligible).prod(-1)
    ce = -logits.log_softmax(-1)[:, torch.arange(8), ROW[0]]
    return float((chance * (MASKS * ce / p).sum(-1)).sum(-1).mean() / eligible.sum())


def even(n):
    return (torch.arange(n, dtype=torch.float64) + 0.5) / n


def sample(diffusion, rows, eligible=ALL, step=0):
    return diffusion.sample(ROW.expand(rows, -1), eligible.expand(rows, -1), seed=0, step=step)


def errors(losses, mean):
    """How many standard errors the losses' mean is from `mean`."""
    return abs(float(losses.mean()) - mean) / float(losses.std() / len(losses) ** 0.5)


def with_density(heights, **settings):
    diffusion = MaskedDiffusion(MASK, ppots=True, **settings)
    diffusion.load_state_dict(diffusion.state_dict() | {"density": heights})
    return diffusion


def one_token(t, u, **keywords):
    """Masks rows of one token, and gives the noise and the losses where CE is 1."""
    tokens, t = torch.zeros(len(u), 1, dtype=torch.long), torch.full_like(u, t)
    noise = corrupt(tokens, tokens == 0, t, torch.ones_like(t), u[:, None], MASK, **keywords)
    logits = u.new_tensor([0, math.log(math.e - 1)]).expand(len(noise.tokens), 1, 2)
    return noise, masked_diffusion_loss(logits, noise)


def time_of(p):
    return (p - 0.001) / 0.999


@pytest.fixture(scope="module")
def probed():
    diffusion = MaskedDiffusion(MASK, ppots=True)
    w = diffusion.probe(frozen, ROW.expand(10, -1), ALL.expand(10, -1), seed=0, batch_size=999)
    return diffusion.state_dict()["density"], w


@pytest.fixture
def few_starts(monkeypatch):
    monkeypatch.setattr(_diffusion_rates, "_STARTS", 3)


def test_the_reference_vectors(reference):
    cases = json.loads(reference("vectors/mdm.json").read_text())
    assert cases
    for case in cases:
        tokens, expected = torch.tensor(case["tokens"]), case["expected"]
        eligible = torch.arange(tokens.shape[1]) >= torch.tensor(case["prompt_length"])[:, None]
        t, weight, u, one, two = (
            torch.tensor(case[name], dtype=torch.float64)
            for name in ("t", "weight", "u", "logits1", "logits2")
        )
        for name, logits, draws, masks in [
            ("loss1", one, u, expected["mask1"]),
            ("loss2", two, 1 - u, expected["mask2"]),
            ("mirror_loss", torch.cat([one, two]), u, expected["mask1"] + expected["mask2"]),
        ]:
            noise = corrupt(tokens, eligible, t, weight, draws, MASK, mirror=name == "mirror_loss")
            assert noise.masked.tolist() == masks, case["name"]
            loss = masked_diffusion_loss(logits.requires_grad_(), noise).mean()
            assert loss.item() == pytest.approx(expected[name], abs=1e-8), case["name"]

            share = weight / (0.999 * t + 0.001) / eligible.sum(1).clamp(min=1) / len(logits)
            slope = logits.detach().softmax(-1) - torch.eye(5)[tokens[noise.rows]]
            want = (share[noise.rows, None] * torch.tensor(masks))[..., None] * slope
            torch.testing.assert_close(torch.autograd.grad(loss, logits)[0], want)


def test_mirrors_worked_example():
    _, single = one_token(time_of(0.3), even(100))
    _, mirrored = one_token(time_of(0.3), even(100), mirror=True)
    independent = (single[:, None] + single) / 2
    variances = [float(each.var(correction=0)) for each in (single, independent, mirrored)]
    assert variances == pytest.approx([2.333, 1.167, 0.667], abs=1e-3)


def test_mirrors_masks_are_opposed_and_not_independent():
    noise = sample(MaskedDiffusion(MASK, mirror=True), 2000)
    one, two = noise.masked.chunk(2)
    low = noise.t < time_of(0.5)
    assert not (one & two)[low].any()
    assert (one | two)[~low].all()
    assert float(two.float().mean()) == pytest.approx(0.5, abs=0.03)


def test_the_worked_example_of_ppots():
    def moments(heights):
        t, weight = RateDensity(heights).draw(even(600))
        g, v = torch.where(t < 0.5, 1, 3), torch.where(t < 0.5, 0, 16)
        mean = float((weight * g).mean())
        variance = float((weight**2 * (g**2 + v)).mean()) - mean**2
        return [float(weight[0]), float(weight[-1]), mean, variance]

    assert moments([1, 1]) == pytest.approx([1, 1, 2, 9], rel=1e-4)
    assert moments([1, 5]) == pytest.approx([3, 0.6, 2, 5], rel=1e-4)


def test_times_cover_0_to_1_and_weights_invert_the_density_drawn_from(probed):
    density, u = RateDensity(probed[0]), even(200_000)
    t, weight = density.draw(u)
    assert t[0] < 1e-4 and t[-1] > 1 - 1e-4
    torch.testing.assert_close(density.cdf(t), u)
    one_cell = (t * 1024).long().diff() == 0
    torch.testing.assert_close((t.diff() / u.diff())[one_cell], weight[1:][one_cell])


def test_weights_are_bounded_by_a_uniform_share():
    u = torch.tensor([1e-9], dtype=torch.float64)
    t, weight = RateDensity([0, 1]).draw(u)
    assert (float(t), float(weight)) == pytest.approx((1e-3, 1e6))
    assert float(sample(with_density([0, 1], uniform_share=0.25), 100).weight.max()) == 4


def test_the_fit_recovers_a_curve_from_noisy_values(few_starts):
    def curve(t):
        return (2 * t**3 + 5 * (1 - t) ** 8 + 0.25 * (2 * 0.7 * t**2).exp()).sqrt()

    t = torch.arange(1, 70, dtype=torch.float64) / 70
    jagged = curve(t) * (1 + 0.3 * (-1) ** torch.arange(69))
    with torch.no_grad():
        heights = torch.tensor(fit_epr(t, jagged, seed=0), dtype=torch.float64)
    want = curve(even(1024).clamp(t[0], t[-1]))
    torch.testing.assert_close(heights, want / want.sum(), rtol=0.08, atol=0)


def test_the_probe_fits_the_curve_and_does_not_keep_raw_values(probed):
    def turns(values):
        slope = values.diff()
        return int((slope[slope.abs() > 1e-12].sign().diff() != 0).sum())

    assert len(probed[1]) == 69
    assert turns(probed[1]) > 10
    assert 1 <= turns(torch.tensor(probed[0], dtype=torch.float64)) <= 2


def test_the_probe_counts_the_variance_between_rows(few_starts):
    # With so many tokens the mask hardly matters: l is about 1 for one row, and 7 for the other.
    logits = torch.tensor([[0, math.log(math.exp(ce) - 1)] for ce in (1, 7)])
    tokens = torch.zeros(2, 4000, dtype=torch.long)

    def forward(noise):
        return logits[noise.rows, None].expand(-1, 4000, -1)

    diffusion = MaskedDiffusion(MASK, ppots=True)
    w = diffusion.probe(forward, tokens, tokens == 0, seed=0, grid=4, masks=5, batch_size=3)
    assert w.tolist() == pytest.approx([5, 5, 5], rel=0.04)  # Without it, 4.


@pytest.mark.parametrize(
    "methods", ["", "ppots", "mirror", "strats", "ppots mirror", "ppots mirror strats"]
)
def test_each_method_keeps_the_exact_mean(methods, probed):
    diffusion = MaskedDiffusion(MASK, **dict.fromkeys(methods.split(), True))
    diffusion.load_state_dict(diffusion.state_dict() | {"density": probed[0]})
    noise = sample(diffusion, 30_000)
    assert errors(masked_diffusion_loss(frozen(noise), noise), exact()) < 4


def test_ppots_and_mirror_each_cut_the_variance(probed):
    def variance(diffusion):
        noise = sample(diffusion, 30_000)
        return masked_diffusion_loss(frozen(noise), noise).var()

    plain = variance(MaskedDiffusion(MASK))
    assert variance(with_density(probed[0])) < 0.9 * plain
    assert variance(MaskedDiffusion(MASK, mirror=True)) < 0.8 * plain


def test_isad_keeps_the_mean_only_if_other_tokens_do_not_lean_on_the_delimiter():
    noise = sample(MaskedDiffusion(MASK, isad_tokens=[DELIMITER]), 30_000)
    blind = LOGITS[torch.arange(256) | BITS[5]]
    assert exact(0.2, logits=blind) == pytest.approx(exact(logits=blind))
    assert errors(masked_diffusion_loss(frozen(noise, blind), noise), exact(logits=blind)) < 4

    assert errors(masked_diffusion_loss(frozen(noise), noise), exact(0.2)) < 4
    assert exact(0.2) > 1.01 * exact()


@pytest.mark.parametrize(("p", "q"), [(0.3, 0.5), (0.9, 1)])
def test_isad_divides_by_q_once(p, q):
    noise, losses = one_token(time_of(p), even(100), delimiters=torch.ones(100, 1) > 0)
    assert float(noise.masked.double().mean()) == pytest.approx(q)
    assert float(losses.mean()) == pytest.approx(1)


def test_syrm_masks_and_scores_structure_in_the_prompt():
    response = torch.arange(8)[None] >= 5
    noise = sample(MaskedDiffusion(MASK, syrm_tokens=[1]), 30_000, response)
    eligible = (response | (ROW == 1))[0]
    assert torch.equal((noise.tokens == MASK).any(0), eligible)
    assert errors(masked_diffusion_loss(frozen(noise), noise), exact(eligible=eligible)) < 4


def test_padding_is_never_masked():
    tokens = ROW.expand(50, -1)
    present = (torch.arange(8) < 7).long().expand(50, -1)
    diffusion = MaskedDiffusion(MASK, syrm_tokens=[0])
    noise = diffusion.sample(tokens, tokens > 0, seed=0, step=0, attention_mask=present)
    assert noise.masked.any(0).tolist() == [True] * 7 + [False]


def test_a_row_with_no_mask_counts_as_0_and_no_loss_is_capped():
    _, losses = one_token(0.0, torch.tensor([0.5, 0.0005], dtype=torch.float64))
    assert losses.tolist() == pytest.approx([0, 1000])


@pytest.mark.parametrize("total", [1, 3, 9, 14, 32])
def test_strata_are_filled_evenly(total):
    k = math.isqrt(total)
    for step in range(10):
        t = sample(MaskedDiffusion(MASK, strats=True), total, step=step).t
        counts = (t * k).long().bincount(minlength=k).sort().values.tolist()
        assert counts == [total // k] * (k - total % k) + [total // k + 1] * (total % k)


def test_strata_favour_no_place_and_no_time():
    t = torch.stack([stratified_draws(str(step), 5) for step in range(600)])
    assert (t.mean(0) - 0.5).abs().max() < 0.05
    assert float((t < 0.5).double().mean()) == pytest.approx(0.5, abs=0.02)
    assert float(((t[:, 0] < 0.5) == (t[:, 2] < 0.5)).double().mean()) < 0.5


def test_draws_are_uniform_and_unrelated():
    places = torch.arange(20_000)
    draws = [row_draws(key, places + shift) for key, shift in [("a", 0), ("a", 1), ("b", 0)]]
    draws = torch.stack([*draws, *token_draws("a", places, torch.ones(20_000, 3) > 0).T.double()])
    assert (draws.sort().values - even(20_000)).abs().max() < 0.015
    assert (draws.corrcoef() - torch.eye(6)).abs().max() < 0.03


@pytest.mark.parametrize("strats", [False, True])
def test_draws_depend_on_seed_step_and_place_alone(strats):
    diffusion = with_density([1, 3], strats=strats)
    whole = sample(diffusion, 10, step=3)
    for (first, end), pad in zip(itertools.pairwise([0, 3, 4, 10]), [0, 2, 9], strict=True):
        tokens, eligible = (
            torch.nn.functional.pad(each, (pad, pad)).expand(end - first, -1) for each in (ROW, ALL)
        )
        part = diffusion.sample(tokens, eligible, seed=0, step=3, first=first, total=10)
        assert torch.equal(part.scale[:, pad : pad + 8], whole.scale[first:end])
        assert torch.equal(part.weight, whole.weight[first:end])
    for other in ({"seed": 1, "step": 3}, {"seed": 0, "step": 4}):
        noise = diffusion.sample(ROW.expand(10, -1), ALL.expand(10, -1), **other)
        assert not torch.equal(noise.t, whole.t)


def test_emas_bins_and_rate():
    diffusion = MaskedDiffusion(MASK, ema=True)
    diffusion.observe(torch.tensor([2, 4, math.inf, 3]), torch.tensor([0, 0.05, 0.05, 0.06]))
    baselines = [each["baseline"] for each in diffusion.state_dict()["baselines"]]
    assert baselines == pytest.approx([0.99 * 0.02 + 0.04, 0.03] + [0] * 8)


def test_emas_fitted_coefficient_is_a_weighted_regression():
    each, seen = Bin(), []
    assert each.coefficient() == 1
    for loss in [1.0, 4.0, 2.0, 8.0, 5.0]:
        seen.append([loss, each.baseline])
        each.observe(loss)
    cov = torch.tensor(seen).T.cov(correction=0, aweights=0.99 ** torch.arange(4.0, -1, -1))
    assert each.coefficient() == pytest.approx(float(cov[0, 1] / cov[1, 1]), rel=1e-4)


@pytest.mark.parametrize("ema", [True, "fitted"])
@pytest.mark.parametrize("heights", [None, [1, 4]])
def test_ema_calms_the_loss_but_keeps_its_mean_and_gradient(ema, heights):
    diffusion = with_density(heights, ema=ema) if heights else MaskedDiffusion(MASK, ema=ema)
    t, _ = RateDensity(heights or [1]).draw(even(9000))
    losses = (10 * t**2).requires_grad_()
    shuffled = row_draws("", torch.arange(9000)).argsort()
    diffusion.observe(losses[shuffled], t[shuffled])
    calmed = diffusion.calm(losses, t)
    assert calmed.mean().item() == pytest.approx(losses.mean().item(), abs=2e-3)
    assert not torch.allclose(calmed, losses)
    assert ema == "fitted" or calmed.var() < 0.05 * losses.var()
    assert torch.autograd.grad(calmed.sum(), losses)[0].eq(1).all()


def test_what_is_not_masked_cannot_leak():
    eligible = torch.stack([ALL[0], ~ALL[0]] * 4)
    noise = MaskedDiffusion(MASK).sample(ROW.expand(8, -1), eligible, seed=0, step=0)
    logits = frozen(noise).masked_fill(~noise.masked[..., None], math.nan).requires_grad_()
    losses = masked_diffusion_loss(logits, noise)
    assert torch.equal(losses, masked_diffusion_loss(frozen(noise), noise))
    assert losses[::2].any() and not losses[1::2].any()
    assert torch.autograd.grad(losses.sum(), logits)[0].isfinite().all()


def test_bfloat16_is_reduced_in_float32():
    noise = sample(MaskedDiffusion(MASK), 16)
    logits = frozen(noise).bfloat16()
    want = masked_diffusion_loss(logits.double(), noise)
    assert want.dtype == torch.float64
    torch.testing.assert_close(masked_diffusion_loss(logits, noise), want.float())


def test_any_device_and_any_default_device():
    def run(tokens):
        settings = {"mirror": True, "strats": True, "isad_tokens": [4], "syrm_tokens": [1]}
        diffusion = with_density([1, 2], ema=True, **settings)
        noise = diffusion.sample(tokens, tokens > 1, seed=0, step=0)
        losses = masked_diffusion_loss(torch.zeros(2, 8, 5, device=tokens.device), noise)
        return diffusion.calm(losses, noise.t)

    assert run(ROW.to("meta")).is_meta
    with torch.device("meta"):
        elsewhere = run(ROW)
    assert torch.equal(elsewhere, run(ROW))


PLAIN, UNPROBED = MaskedDiffusion(MASK), MaskedDiffusion(MASK, ppots=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MaskedDiffusion(None), "id of the model's mask token"),
        (lambda: MaskedDiffusion(MASK, isad_tokens="####"), "list of token ids"),
        (lambda: MaskedDiffusion(MASK, syrm_tokens=[None]), "list of token ids"),
        (lambda: MaskedDiffusion(MASK, mirror="false"), "True or False"),
        (lambda: MaskedDiffusion(MASK, ema=0.99), "fitted"),
        (lambda: MaskedDiffusion(MASK, ppots=True, uniform_share=math.nan), "from 0 to 1"),
        (lambda: MaskedDiffusion(MASK, uniform_share=0.1), "add ppots=True"),
        (lambda: sample(UNPROBED, 1), "call probe"),
        (lambda: PLAIN.probe(frozen, ROW, ALL, seed=0), "add ppots=True"),
        (lambda: UNPROBED.probe(frozen, ROW, ALL, seed=0, grid=2), "at least 3"),
        (lambda: UNPROBED.probe(frozen, ROW, ~ALL, seed=0, grid=3), "eligible tokens"),
        (lambda: PLAIN.sample(ROW[0], ALL[0], seed=0, step=0), r"ids \[B, T\]"),
        (lambda: PLAIN.sample(ROW, ALL[0], seed=0, step=0), "eligible has shape"),
        (lambda: PLAIN.sample(ROW, ALL, seed=0, step=0, first=1), "whole optimiser batch"),
        (lambda: PLAIN.load_state_dict({}), "not what state_dict gives"),
        (lambda: with_density([1, -1]), "at least 0"),
        (lambda: masked_diffusion_loss(LOGITS[:1], sample(PLAIN, 2)), "noise.tokens"),
    ],
)
def test_bad_arguments_say_what_to_try(call, message):
    with pytest.raises(ValueError, match=message):
        call()
