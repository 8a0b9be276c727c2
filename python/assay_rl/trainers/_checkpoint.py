"""Keeps a trainer's own state in its checkpoints, beside the optimiser's. Internal."""

import warnings
from pathlib import Path
from typing import Any

import torch

_FILE = "assay_state.pt"


class KeepsState:
    """Goes before a subclass of transformers' Trainer. Rank 0's state is saved; all ranks load."""

    def _state_dict(self) -> dict[str, Any]:
        """Gives tensors and plain values, or nothing if there is no state."""
        raise NotImplementedError

    def _load_state_dict(self, state: dict[str, Any]) -> None:
        raise NotImplementedError

    def _save_checkpoint(self: Any, model: Any, trial: Any) -> None:
        # First, so that no checkpoint looks complete, or is uploaded, without it.
        if self.args.should_save and (state := self._state_dict()):
            folder = Path(self._get_output_dir(trial), f"checkpoint-{self.state.global_step}")
            folder.mkdir(parents=True, exist_ok=True)
            torch.save(state, folder / _FILE)
        super()._save_checkpoint(model, trial)  # type: ignore[misc]

    def _load_optimizer_and_scheduler(self: Any, checkpoint: str | None) -> None:
        super()._load_optimizer_and_scheduler(checkpoint)  # type: ignore[misc]
        if checkpoint is None or not self._state_dict():
            return
        if (file := Path(checkpoint, _FILE)).exists():
            self._load_state_dict(torch.load(file, map_location="cpu", weights_only=True))
        else:
            warnings.warn(f"there is no {file}, so that state starts afresh", stacklevel=2)
