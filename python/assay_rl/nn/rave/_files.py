"""Saves the gates alone, and loads them from that file or from a whole model's folder."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from ._attach import attach, attachment, attentions, detach, unwrap

# What goes before the layer differs between a model's classes, and between memory and disk.
_WEIGHT = re.compile(r"(?:^|\.)(layers\.\d+\.self_attn\.rave\.w_[qk])$")
_SETTINGS = {"share", "eta", "token_ids"}
_ADVICE = "give a file from rave.save, or a folder from save_pretrained with RAVE attached"


def save(model: nn.Module, file: str | os.PathLike[str]) -> None:
    """Writes the gates and their settings to one safetensors file, whole or not at all."""
    file, settings = Path(file), attachment(model).settings
    if file.is_dir():
        raise ValueError(f"{file} is a folder: name a file, such as {file / 'rave.safetensors'}")
    weights = {name: weight.detach().cpu() for name, weight in _weights(model).items()}
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        draft = Path(scratch, file.name)
        save_file(weights, draft, {"rave": json.dumps(settings)})
        draft.replace(file)


def load(model: nn.Module, path: str | os.PathLike[str]) -> nn.ModuleList:
    """Attaches saved gates with their settings, and gives them. A failure leaves the model alone.

    `path` is a file from `save`, or a folder from `save_pretrained` or the Trainer. Only the gates
    are read from a folder: the rest of the model comes from `from_pretrained`.
    """
    path = Path(path)
    if not path.exists():
        raise FileNotFoundError(f"there is no {path}: {_ADVICE}")
    settings, saved = _read_folder(path) if path.is_dir() else _read_file(path)
    if not isinstance(settings, dict) or set(settings) != _SETTINGS or not saved:
        raise ValueError(f"{path} does not hold RAVE's settings and weights: {_ADVICE}")
    config = unwrap(model).config
    noted = vars(config).pop("rave", None)  # What from_pretrained read, and `attach` stops at.
    try:
        return _attach_saved(model, settings, saved)
    except ValueError as error:
        if noted is not None:
            config.rave = noted
        raise ValueError(f"cannot load {path}: {error}") from None


def _attach_saved(
    model: nn.Module, settings: dict[str, Any], saved: dict[str, Tensor]
) -> nn.ModuleList:
    gates = attach(model, **settings)
    weights = _weights(model)
    if fault := _misfit(saved, weights):
        detach(model)
        raise ValueError(fault)
    with torch.no_grad():
        for name, weight in weights.items():
            weight.copy_(saved[name])
    return gates


def _weights(model: nn.Module) -> dict[str, Tensor]:
    return {
        f"layers.{layer}.self_attn.rave.{name}": weight
        for layer, attention in attentions(model).items()
        for name, weight in attention.rave.named_parameters()
    }


def _misfit(saved: dict[str, Tensor], wanted: dict[str, Tensor]) -> str | None:
    advice = "load it into the kind of model that it was saved from"
    if odd := sorted(saved.keys() ^ wanted.keys()):
        return f"only the {'file' if odd[0] in saved else 'model'} has {odd[0]}: {advice}"
    for name, weight in saved.items():
        if weight.shape != wanted[name].shape:
            return f"{name} is {list(weight.shape)}, not {list(wanted[name].shape)}: {advice}"
        if not weight.isfinite().all():
            return f"{name} is not finite: try an earlier checkpoint"
    return None


def _read_file(file: Path) -> tuple[Any, dict[str, Tensor]]:
    try:
        with safe_open(file, "pt") as opened:
            names = filter(None, map(_WEIGHT.search, opened.keys()))
            weights = {name[1]: opened.get_tensor(name.string) for name in names}
            return json.loads((opened.metadata() or {}).get("rave", "null")), weights
    except (SafetensorError, OSError, ValueError) as error:
        raise ValueError(f"cannot read {file} ({error}): {_ADVICE}") from None


def _read_folder(folder: Path) -> tuple[Any, dict[str, Tensor]]:
    settings, weights = _field(folder / "config.json", "rave"), {}
    files = [folder / "model.safetensors"]
    if not files[0].exists():  # As in from_pretrained, the whole file goes before any shards.
        files = sorted(folder.glob("model-*-of-*.safetensors"))
    for file in files:
        weights.update(_read_file(file)[1])
    return settings, weights


def _field(file: Path, name: str) -> Any:
    try:
        fields = json.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read {file} ({error}): {_ADVICE}") from None
    return fields.get(name) if isinstance(fields, dict) else None
