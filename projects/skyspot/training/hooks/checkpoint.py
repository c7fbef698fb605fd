"""One resumable checkpoint, replaced only by a whole and healthy one."""

import os
import time
from pathlib import Path
from typing import Any

import torch
from mmdet.registry import HOOKS
from mmengine.dist import is_main_process
from mmengine.hooks import Hook
from mmengine.runner import Runner

from skyspot.core.errors import TrainingError
from skyspot.core.files import replacing
from skyspot.training.checkpoints import CHECKPOINT_VERSION, LAST_CHECKPOINT, empty_message_hub
from skyspot.training.optim.wrapper import has_just_stepped


@HOOKS.register_module()
class LastCheckpointHook(Hook):
    """Writes last.pth every `minutes` and at the end, for an iteration-based loop."""

    priority = "VERY_LOW"

    def __init__(self, minutes: float = 2.0) -> None:
        self.interval_s = minutes * 60
        self.saved_at = time.monotonic()
        self.rng: torch.Tensor | None = None

    def after_train_iter(self, runner: Runner, **_: Any) -> None:
        due = time.monotonic() - self.saved_at >= self.interval_s
        due = due and has_just_stepped(runner.optim_wrapper)
        if is_main_process() and (due or self.is_last_train_iter(runner)):
            if not all(values.isfinite().all() for values in runner.model.state_dict().values()):
                raise TrainingError(
                    "the model holds NaN or infinite values. The last good checkpoint is kept; "
                    "lower the learning rate or pass --no-amp"
                )
            with replacing(Path(runner.work_dir) / LAST_CHECKPOINT) as scratch:
                runner.save_checkpoint(runner.work_dir, scratch.name, by_epoch=False)
                with scratch.open("r+b") as file:  # or a power cut could lose both checkpoints
                    os.fsync(file.fileno())
            self.saved_at = time.monotonic()

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        # The hub holds the whole loss history, which grows with the run and needs pickle.
        checkpoint["message_hub"] = empty_message_hub()
        checkpoint["meta"].update(format_version=CHECKPOINT_VERSION, rng=torch.get_rng_state())

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        self.rng = checkpoint["meta"].get("rng") if runner._resume else None

    def before_train_iter(self, runner: Runner, **_: Any) -> None:
        # Not sooner: starting the loader draws a number.
        if self.rng is not None and is_main_process():
            torch.set_rng_state(self.rng.cpu())
        self.rng = None
