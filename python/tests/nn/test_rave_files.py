import copy
import json
from pathlib import Path

import pytest

pytest.importorskip("rave_support")  # First, as it turns off telemetry.

import torch
from rave_support import (
    BATCH,
    IDS,
    IMAGE,
    attach_trained,
    close,
    differ,
    language_model,
    llava,
    qwen,
)
from safetensors.torch import load_file, save_file

from assay_rl.nn import rave

SETTINGS = {"share": 1, "eta": 2.0, "token_ids": [IMAGE]}


def test_the_gates_alone_survive_a_file():
    model, fresh = language_model(), language_model()
    attach_trained(model, **SETTINGS)
    rave.save(model, "new/gates.safetensors")
    assert [file.name for file in Path("new").iterdir()] == ["gates.safetensors"]
    assert sum(w.numel() for w in load_file("new/gates.safetensors").values()) == 2 * 2 * 8
    assert len(rave.load(fresh, "new/gates.safetensors")) == 2
    assert torch.equal(fresh(**BATCH).logits, model(**BATCH).logits)
    with pytest.raises(ValueError, match="is a folder"):
        rave.save(model, "new")


@pytest.mark.parametrize("shard", ["1GB", "30KB"])
@pytest.mark.parametrize("build", [lambda: (language_model(), BATCH), llava, qwen])
def test_the_whole_model_survives_save_pretrained(build, shard):
    model, batch = build()
    attach_trained(model, **SETTINGS)
    with pytest.warns(UserWarning, match=r"follow it with rave\.load"):
        model.save_pretrained("saved", max_shard_size=shard)
    assert Path("saved/model.safetensors").exists() == (shard == "1GB")
    loaded, report = type(model).from_pretrained("saved", output_loading_info=True)
    assert set(report["unexpected_keys"]) == {name for name in model.state_dict() if "rave" in name}
    differ(loaded(**batch).logits, model(**batch).logits)
    rave.load(loaded, "saved")
    close(loaded(**batch).logits, model(**batch).logits, 1e-5)


@pytest.mark.parametrize("build", [llava, qwen])
def test_weights_are_saved_under_the_names_that_the_trainer_resumes_by(build):
    original = build()[0]
    rave.attach(original)
    model = copy.deepcopy(original)
    model.model.language_model.layers[0].self_attn.rave.w_q.data += 1
    model.save_pretrained("saved")
    close(load_file("saved/model.safetensors"), model.state_dict(), 0)
    rave.detach(model)
    model.save_pretrained("plain")
    assert load_file("plain/model.safetensors").keys() != model.state_dict().keys()


def test_new_gates_do_not_silently_replace_saved_ones():
    model, deeper = language_model(), language_model(num_hidden_layers=3)
    attach_trained(model)
    model.save_pretrained("saved")
    attach_trained(deeper)
    rave.save(deeper, "deeper")
    loaded = type(model).from_pretrained("saved")
    with pytest.raises(ValueError, match="only the file has"):
        rave.load(loaded, "deeper")
    with pytest.raises(ValueError, match="left its gates behind"):
        rave.attach(loaded)
    del loaded.config.rave
    assert not rave.attach(loaded)[0].w_q.any()


def test_a_model_with_adapters_warns_that_it_does_not_save_the_gates():
    model = language_model()
    model.peft_config = {"default": None}  # As get_peft_model and add_adapter set it.
    with pytest.warns(UserWarning, match="leave out RAVE's gates"):
        rave.attach(model)


def test_unfit_files_are_refused_and_change_nothing():
    def saved(name, **changes):
        other = language_model(**changes)
        gates = attach_trained(other)
        if name == "diverged":
            gates[1].w_k.data[0] = torch.nan
        rave.save(other, name)

    saved("deeper", num_hidden_layers=3)
    saved("shallower", num_hidden_layers=1)
    saved("wider", head_dim=16)
    saved("diverged")
    Path("cut").write_bytes(Path("wider").read_bytes()[:-9])
    save_file(load_file("wider"), "unbounded", {"rave": json.dumps(SETTINGS | {"eta": "1"})})
    Path("empty").mkdir()
    model = language_model()
    model.save_pretrained("plain")
    for path, complaint in {
        "deeper": "only the file has layers.2",
        "shallower": "only the model has layers.1",
        "wider": r"is \[16\], not \[8\]",
        "diverged": "layers.1.self_attn.rave.w_k is not finite",
        "cut": "cannot read cut",
        "unbounded": "cannot load unbounded: eta must be",
        "empty": "cannot read empty.config.json",
        "plain": "does not hold RAVE's",
        "plain/model.safetensors": "does not hold RAVE's",
        "absent": "there is no absent",
    }.items():
        with pytest.raises((ValueError, FileNotFoundError), match=complaint):
            rave.load(model, path)
    assert torch.equal(model(**BATCH).logits, language_model()(**BATCH).logits)


@pytest.mark.slow
@pytest.mark.parametrize("build", [lambda: (language_model(), BATCH), llava])
def test_the_trainer_trains_resumes_and_saves_the_gates(build):
    from transformers import Trainer, TrainingArguments

    def train(folder, resume=None):
        model, batch = build()
        model.requires_grad_(False)
        gates = rave.attach(model, token_ids=[IMAGE])
        ids = batch["input_ids"]
        batch = batch | {"labels": ids.where(ids > IMAGE, -100)}
        rows = [{name: column[i] for name, column in batch.items()} for i in range(len(IDS))]
        settings = TrainingArguments(
            folder,
            max_steps=8,
            save_steps=4,
            learning_rate=0.02,
            use_cpu=True,
            report_to="none",
            disable_tqdm=True,
        )
        model.activation_checkpointing_enable()
        Trainer(model, settings, train_dataset=rows).train(resume)
        return model.eval(), gates, batch

    model, gates, batch = train("first")
    assert model(**batch).loss < build()[0](**batch).loss - 0.01
    close(train("second", "first/checkpoint-4")[1].state_dict(), gates.state_dict())

    loaded = type(model).from_pretrained("first/checkpoint-8")
    close(loaded.state_dict(), build()[0].state_dict(), 0)
    rave.load(loaded, "first/checkpoint-8")
    close(loaded(**batch).logits, model(**batch).logits)
