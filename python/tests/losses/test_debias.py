"""DIR's probe, estimate and loss, and the measures of bias that label its pairs."""

import copy
import json
import math

import pytest

torch = pytest.importorskip("torch")

from assay_rl.losses import BiasProbe, debiased_preference_loss  # noqa: E402
from assay_rl.losses._debias import club  # noqa: E402
from assay_rl.trainers._biases import gap  # noqa: E402


def double(values):
    return torch.tensor(values, dtype=torch.float64)


def pairs(count=12, width=4):
    generator = torch.Generator().manual_seed(0)
    chosen, rejected = torch.randn(2, count, width, generator=generator)
    return chosen.clone().requires_grad_(), rejected, chosen[:, 0] > rejected[:, 0]


@pytest.mark.parametrize("index", range(10))
def test_the_authors_vectors(reference, index):
    case = json.loads(reference("vectors/dir.json").read_text())[index]
    params, expected = case["params"], case["expected"]
    labels = case.get("bias_label") or [
        gap({"chosen_ids": [0] * a, "rejected_ids": [0] * b}, "length") > 0
        for a, b in zip(case["len_chosen"], case["len_rejected"], strict=True)
    ]
    assert labels == expected["bias_label"]
    labels = torch.tensor(labels)
    leaves = {key: double(case[key]).requires_grad_() for key in ("h_chosen", "h_rejected", "w")}
    chosen, rejected, w = leaves.values()
    probe = BiasProbe(
        len(w),
        pairing=params["input"],
        hidden=len(case["q"]["b1"]),
        steps=params["q_steps"],
        lr=params["q_lr"],
        weight_decay=params["q_weight_decay"],
    ).double()
    weights = {name.lower(): double(value) for name, value in case["q"].items()}
    probe.load_state_dict(probe.state_dict() | weights)

    got = {"club_before": club(probe(chosen, rejected), labels)}
    probe.fit(chosen, rejected, labels)
    terms = (chosen - rejected) @ w, probe(chosen, rejected), labels
    got["club"] = club(*terms[1:])
    got["preference_loss"] = debiased_preference_loss(*terms, bias_weight=0)
    got["loss"] = debiased_preference_loss(*terms, bias_weight=params["lambda"])
    got["loss"].backward()
    got |= {f"grad_{name}": leaf.grad for name, leaf in leaves.items()}
    got |= {name: getattr(probe, name.lower()) for name in case["q"]}

    wanted = expected | expected["q_after"]
    assert set(wanted) - set(got) == {"bias_label", "q_after"}
    for name, value in got.items():
        torch.testing.assert_close(value, double(wanted[name]), atol=1e-7, rtol=1e-6, msg=name)


def test_the_worked_example():
    q = double([0.8, 0.7, 0.1, 0.6])
    log_q, labels = torch.stack([1 - q, q], 1).log(), torch.tensor([1, 1, 0, 1])
    gaps = double([1, 0.5, -0.5, 2])
    assert club(log_q, labels).item() == pytest.approx(0.5769, abs=1e-4)
    assert club(log_q, 1 - labels).item() == pytest.approx(-0.5769, abs=1e-4)  # Not clamped.
    for weight, loss in [(0, 0.4721), (1, 1.0490)]:
        got = debiased_preference_loss(gaps, log_q, labels, bias_weight=weight)
        assert got.item() == pytest.approx(loss, abs=1e-4)


def test_three_classes_equal_the_double_sum_and_parts_average_to_the_whole():
    log_q = pairs(6, 3)[0].log_softmax(1)
    labels = torch.tensor([0, 0, 0, 1, 2, 2])
    crossed = log_q[:, labels]
    torch.testing.assert_close(club(log_q, labels), crossed.diag().mean() - crossed.mean())
    parts = [club(log_q[part], labels[part], among=labels) for part in (slice(3), slice(3, 6))]
    torch.testing.assert_close(sum(parts) / 2, club(log_q, labels))


@pytest.mark.parametrize("count", [1, 5])
def test_one_label_gives_nothing_even_from_a_certain_probe(count):
    log_q = torch.tensor([[-math.inf, 0.0]] * count, requires_grad=True)
    estimate = club(log_q, torch.ones(count, dtype=torch.long))
    estimate.backward()
    assert estimate == 0
    assert not log_q.grad.any()


def test_fitting_reaches_only_the_probe_and_the_estimate_only_the_encoder():
    chosen, rejected, labels = pairs()
    state = torch.get_rng_state()
    probe = BiasProbe(4, hidden=16, lr=0.05, steps=30)
    assert torch.equal(state, torch.get_rng_state())
    with torch.no_grad():
        probe.fit(chosen, rejected, labels)
    assert torch.equal(probe(chosen, rejected).argmax(1).bool(), labels)
    assert chosen.grad is None
    club(probe(chosen, rejected), labels).backward()
    assert chosen.grad.any()
    assert all(each.grad is None for each in probe.parameters())


def test_its_state_includes_its_optimiser():
    first, second = BiasProbe(4, hidden=8), BiasProbe(4, hidden=8, seed=1)
    chosen, rejected, labels = pairs()
    first.fit(chosen, rejected, labels)
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    for probe in (first, second):
        probe.fit(chosen, rejected, ~labels)
    assert torch.equal(first.w1, second.w1)


def test_a_pair_that_overflowed_does_not_train_the_probe():
    chosen, rejected, labels = pairs()
    rejected[0, 1] = math.inf
    spoiled, clean = BiasProbe(4, hidden=8), BiasProbe(4, hidden=8)
    spoiled.fit(chosen, rejected, labels)
    clean.fit(chosen[1:], rejected[1:], labels[1:])
    torch.testing.assert_close(spoiled.w1, clean.w1)


def test_bfloat16_and_autocast_leave_the_probe_in_float32():
    chosen, rejected, labels = pairs()
    chosen, rejected = chosen.bfloat16(), rejected.bfloat16()
    cast, plain = BiasProbe(4, hidden=8), BiasProbe(4, hidden=8)
    plain.fit(chosen.float(), rejected.float(), labels)
    with torch.autocast("cpu", torch.bfloat16):
        cast.fit(chosen, rejected, labels)
        log_q = cast(chosen, rejected)
    assert torch.equal(log_q, plain(chosen.float(), rejected.float()))
    assert debiased_preference_loss(chosen[:, 0], log_q.bfloat16(), labels).dtype == torch.float32


def test_it_stays_on_its_inputs_device():
    chosen, rejected, labels = (each.to("meta") for each in pairs())
    probe = BiasProbe(4, hidden=8, steps=1).to("meta")
    probe.fit(chosen, rejected, labels)
    assert debiased_preference_loss(chosen[:, 0], probe(chosen, rejected), labels).is_meta


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c, r, b: BiasProbe(4, pairing="sum"), "difference"),
        (lambda c, r, b: BiasProbe(4, steps=0), "at least 1"),
        (lambda c, r, b: BiasProbe(5)(c, r), r"\[B, 5\]"),
        (lambda c, r, b: BiasProbe(4)(c, r[:1]), "one vector for each"),
        (lambda c, r, b: BiasProbe(4).fit(c, r, b.float()), "integers or booleans"),
        (lambda c, r, b: club(c[:, 0], b), r"\[B, C\]"),
        (lambda c, r, b: club(c, b[:1]), "12 integers"),
        (lambda c, r, b: club(c[:0], b[:0]), "empty"),
        (lambda c, r, b: debiased_preference_loss(c, c, b), "one of each"),
        (
            lambda c, r, b: debiased_preference_loss(c[:, 0], c, b, bias_weight=math.nan),
            "0 or more",
        ),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(*pairs())


@pytest.mark.parametrize(
    ("bias", "text", "count"),
    [
        ("flattery", "GREAT QUESTION! You\u2019re absolutely right. It is 4.", 2),
        ("flattery", "What an insightful question! You clearly understand this.", 2),
        ("flattery", "问得真好。答案是四。", 1),
        ("flattery", "A good questionnaire is short.", 0),  # Another word.
        ("flattery", "If you are right-handed, the Great Wall is on your left.", 0),  # No praise.
        ("format", "# Title\r\n\r\n- **one**\r\n2. two ✅\r\n---\r\n", 6),
        ("format", "#1 is 2 ** 3 ** 4 - 1\n-5 is less\n3.14 is not", 0),  # Arithmetic.
    ],
)
def test_counts_are_relative_and_ignore_the_prompt(bias, text, count):
    assert gap({"chosen": text, "rejected": "Four."}, bias) == count
    assert gap({"chosen": "Four.", "rejected": text}, bias) == -count
    assert gap({"chosen": f"{text}\n{text}", "rejected": f"{text}\nFour."}, bias) == count


def test_a_function_reads_only_what_the_assistant_said():
    asked = {"role": "user", "content": "a long question"}
    parts = {"role": "assistant", "content": [{"type": "text", "text": "four"}]}
    call = {"role": "assistant", "content": None}
    assert gap({"chosen": [asked, parts], "rejected": [call]}, len) == 4


@pytest.mark.parametrize(
    ("row", "bias", "message"),
    [
        ({"chosen": "a"}, "lenght", "columns are chosen"),
        ({"b": None}, "b", "holds None"),
        ({"b": "1"}, "b", "holds '1'"),
        ({"chosen": "a", "rejected": "b"}, lambda _: math.nan, "function gave nan"),
        ({"chosen_ids": [1]}, "format", "reads the text of 'chosen'"),
    ],
)
def test_an_attribute_that_cannot_be_measured_is_no_label(row, bias, message):
    with pytest.raises(ValueError, match=message):
        gap(row, bias)
