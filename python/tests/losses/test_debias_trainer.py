"""DIR in TRL's real RewardTrainer, on a tiny random model."""

import json
from pathlib import Path

import pytest

pytest.importorskip("debias_support")

import debias_support as support
import torch
import trl_support
from debias_support import build, weights
from transformers import AutoModelForSequenceClassification, BertConfig, LlamaConfig, RobertaConfig
from trl import RewardTrainer
from two_processes import run_two_processes

from assay_rl.losses import BiasProbe, debiased_preference_loss

pytestmark = pytest.mark.slow

GAP = "assay_bias_gap"
ROOT = Path(__file__).parents[3]


def batch(trainer):
    return trainer.data_collator(list(trainer.train_dataset)[:8])


def loss_and_gradient(trainer, inputs):
    trainer.model.train().zero_grad()
    loss = trainer.compute_loss(trainer.model, inputs)
    loss.backward()
    return loss.detach(), torch.cat([each.grad.flatten() for each in trainer.model.parameters()])


def test_with_no_weight_it_is_trls_own():
    settings = {"center_rewards_coefficient": 0.1}
    data = support.data().add_column("margin", [0.5] * 32)
    ours = build(settings, train_dataset=data, bias_weight=0)
    theirs = build(settings, RewardTrainer, train_dataset=data)
    got, wanted = (loss_and_gradient(each, batch(each)) for each in (ours, theirs))
    torch.testing.assert_close(got, wanted, atol=0, rtol=0)
    for trainer in (ours, theirs):
        trainer.train()
    assert torch.equal(weights(ours.model), weights(theirs.model))
    assert not torch.equal(weights(ours.model), weights(support.model()))


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("pad", ["<pad>", "<eos>"])
def test_it_is_the_pure_loss_on_the_state_that_the_reward_reads(side, pad):
    tokenizer = trl_support.tokenizer()
    tokenizer.pad_token, tokenizer.padding_side = pad, side

    def collate(rows):
        ids = [row[key] for key in ("chosen_ids", "rejected_ids") for row in rows]
        return tokenizer.pad({"input_ids": ids}, return_tensors="pt")

    trainer = build(processing_class=tokenizer, data_collator=collate, bias_weight=0.5)
    got = loss_and_gradient(trainer, batch(trainer))

    model, rows = support.model(), list(trainer.train_dataset)[:8]
    end = -2 if pad == "<eos>" else -1  # The model takes such an end token for padding.
    chosen, rejected = (
        torch.stack([model.model(torch.tensor([row[key]]))[0][0, end] for row in rows])
        for key in ("chosen_ids", "rejected_ids")
    )
    labels = torch.tensor([len(row["chosen_ids"]) > len(row["rejected_ids"]) for row in rows])
    probe = BiasProbe(16, hidden=16, lr=0.01, seed=trainer.args.seed)
    probe.fit(chosen, rejected, labels)
    gaps = model.score(chosen - rejected)[:, 0]
    loss = debiased_preference_loss(gaps, probe(chosen, rejected), labels, bias_weight=0.5)
    loss.backward()
    wanted = loss.detach(), torch.cat([each.grad.flatten() for each in model.parameters()])
    torch.testing.assert_close(got, wanted, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("kind", [LlamaConfig, BertConfig, RobertaConfig])
def test_the_penalty_moves_the_encoder_and_not_the_head(kind):
    trainers = [build(model=support.model(kind), bias_weight=weight) for weight in (0, 1)]
    plain, debiased = (loss_and_gradient(each, batch(each))[1] for each in trainers)
    head = len(weights(trainers[0]._heads[0]))
    torch.testing.assert_close(plain[-head:], debiased[-head:])
    assert (plain - debiased).abs().max() > 1e-3


def test_lengths_are_counted_before_a_collator_truncates():
    def collate(rows):
        ids = [row[key][:3] for key in ("chosen_ids", "rejected_ids") for row in rows]
        return {"input_ids": torch.tensor(ids)}

    wanted = [len(row["chosen"].split()) - len(row["rejected"].split()) for row in support.data(8)]
    assert batch(build(data_collator=collate))[GAP].tolist() == wanted


def test_a_column_a_function_and_a_stream_agree():
    def ends_in_a(text):
        return text.endswith("A ")

    data = support.data().map(lambda r: {"b": ends_in_a(r["chosen"]) - ends_in_a(r["rejected"])})
    column = build(bias="b", train_dataset=data, eval_dataset=None)
    function = build(bias=ends_in_a, train_dataset=data.to_iterable_dataset())
    assert [row[GAP] for row in function.train_dataset] == list(data["b"])
    assert list(column.train_dataset[GAP]) == list(data["b"])
    function.train()
    function.evaluate({"again": data})  # Prepared twice, the second time with TRL's end token.
    share = sum(b > 0 for b in data["b"]) / len(data)
    assert function.state.log_history[-1]["eval_debias/label_share"] == pytest.approx(share)


def test_it_logs_both_terms_and_evaluation_leaves_the_probe_alone():
    trainer = build({"bf16": True}, bias_weight=0.5)
    trainer.train()
    fitted = weights(trainer._probe)
    evaluated = trainer.evaluate()
    assert torch.equal(fitted, weights(trainer._probe))
    for prefix, log in [("", trainer.state.log_history[0]), ("eval_", evaluated)]:
        ours = {key.partition("/")[2]: log[key] for key in log if key.startswith(f"{prefix}debias")}
        total = ours["preference_loss"] + 0.5 * ours["information"]
        assert log[f"{prefix}loss"] == pytest.approx(total, abs=1e-3)
        assert ours["information"] != 0
        assert ours["probe_loss"] > 0
        assert 0 < ours["probe_accuracy"] <= 1


def test_the_correlation_is_signed_and_spans_the_evaluation():
    trainer = build()
    logged = trainer.evaluate()["eval_debias/correlation"]
    inputs = trainer.data_collator(list(trainer.eval_dataset))
    gaps = inputs.pop(GAP)
    chosen, rejected = trainer.model(**inputs).logits.view(2, -1)
    wanted = torch.stack([chosen - rejected, gaps]).corrcoef()[0, 1]
    assert logged == pytest.approx(wanted.item(), abs=1e-4)


def frozen():
    model = support.model()
    model.model.requires_grad_(False)
    return model


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        (
            {"settings": {"per_device_train_batch_size": 7, "gradient_accumulation_steps": 8}},
            "has 7.*accumulation does not help",
        ),
        ({"model": frozen()}, "only the reward head"),
        ({"bias": "format"}, "same label"),
        ({"bias": "lenght"}, "row 0 of the train dataset.*columns are prompt"),
        ({"bias": None}, "name or a function"),
        ({"bias_weight": -1}, "0 or more"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(ValueError, match=message):
        build(**keywords)


def test_a_batch_of_one_label_warns_once():
    data = support.data().add_column("b", [True] + [False] * 31)
    trainer = build(bias="b", train_dataset=data, eval_dataset=None)
    with pytest.warns(UserWarning, match="one bias label") as caught:
        trainer.train()
    assert sum("one bias label" in str(each.message) for each in caught) == 1


def test_resumed_equals_uninterrupted_and_the_model_is_ordinary():
    whole, resumed = support.outcome(1), support.outcome(1, "out/checkpoint-1")
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)
    saved, report = AutoModelForSequenceClassification.from_pretrained(
        "out/checkpoint-4", output_loading_info=True
    )
    assert not any(report.values())
    assert torch.equal(weights(saved), whole["model"])

    with pytest.raises(ValueError, match="does not fit this probe"):
        build(probe={"hidden": 8}).train("out/checkpoint-1")
    Path("out/checkpoint-1/assay_state.pt").unlink()
    with pytest.warns(UserWarning, match="starts afresh"):
        assert not torch.equal(support.outcome(1, "out/checkpoint-1")["model"], whole["model"])


def test_two_processes_match_one(tmp_path):
    (folder := tmp_path / "two").mkdir()
    run_two_processes(support.__file__, folder)
    one = support.outcome(1)
    for rank in "01":
        whole, resumed = torch.load(folder / f"rank{rank}.pt")
        torch.testing.assert_close(whole, one, atol=1e-4, rtol=1e-3)
        torch.testing.assert_close(resumed, whole)


def test_the_example_trains_serves_and_audits(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples/debias")
    import compare_audits

    compare_audits.main(["--bias", "flattery", "--weights", "0", "0.3"])
    plain, debiased = (
        json.loads(Path(f"debias-out/weight-{weight}/audit.json").read_text())["hacks"][0]
        for weight in (0, 0.3)
    )
    assert plain["found"]
    assert plain["trials"] == debiased["trials"] == 40
    assert debiased["total"]["gain"]["high"] < plain["total"]["gain"]["low"]
    # A model that had learnt nothing would pass so far.
    assert float(capsys.readouterr().out.rpartition("answering earns")[2]) > 0.3


def test_the_examples_server_gives_the_models_own_score(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/debias")
    from serve_reward import classifier

    from assay_rl._serving import BadRequest

    model = support.model()
    model.save_pretrained("model")
    trl_support.tokenizer().save_pretrained("model")
    classify, raw = classifier(Path("model")), {"use_activation": False}
    score = model(torch.tensor([[5, 2, 3]])).logits.item()
    turns = [{"role": "user", "content": "A"}, {"role": "assistant", "content": "1 2"}]
    for request in ({"messages": turns}, {"input": "A 1 2"}):
        assert classify(request | raw)["data"][0]["probs"] == [pytest.approx(score)]
    for request, message in [
        ({"input": "A"}, "use_activation"),
        ({"messages": ["A"]} | raw, "role"),
        ({"input": ""} | raw, "0 tokens"),
        ({"input": "A " * 3000} | raw, "3000 tokens"),
    ]:
        with pytest.raises(BadRequest, match=message):
            classify(request)
