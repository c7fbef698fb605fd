"""Keeps the run's clock, and ends a run that has a time budget."""

import time
from dataclasses import asdict
from typing import Any

import torch
from mmdet.registry import HOOKS
from mmengine.dist import broadcast
from mmengine.hooks import Hook
from mmengine.runner import Runner

from skyspot.training.clock import CLOCK_KEY, Clock

_VALIDATION_MARGIN = 1.25
_LOGGED_STEPS = 1000
_CLOSING_S = 4.0  # scoring and writing the files


@HOOKS.register_module()
class ClockHook(Hook):
    """With `minutes`, the iteration-based loop runs until they are spent, whatever `steps` is."""

    priority = "HIGHEST"

    def __init__(self, steps: int, minutes: float | None = None) -> None:
        self.clock = Clock(steps, minutes * 60 if minutes else None)
        self.started = time.monotonic()  # a command moves this back to its own start

    def before_run(self, runner: Runner) -> None:
        runner.message_hub.update_info(CLOCK_KEY, self.clock, resumed=False)

    def before_train(self, runner: Runner) -> None:
        if self.clock.budget_s and self.clock.overhead_s is None:
            closing = _VALIDATION_MARGIN * _validation_time(runner) + _CLOSING_S
            self.clock.overhead_s = _on_rank_zero(time.monotonic() - self.started + closing)
        if self.clock.progress(runner.iter) == 1:  # a finished run, resumed
            runner.train_loop.stop_training = True
        self._zero = time.monotonic() - self.clock.trained_s

    def after_train_iter(self, runner: Runner, **_: Any) -> None:
        self.clock.trained_s = time.monotonic() - self._zero
        if runner.iter % _LOGGED_STEPS == 0:
            # MMEngine copies each logged value's whole history at every step.
            for history in runner.message_hub.log_scalars.values():
                history.max_length = _LOGGED_STEPS
        if self.clock.budget_s:
            self.clock.trained_s = _on_rank_zero(self.clock.trained_s)
            if self.clock.progress(runner.iter) == 1:
                # The loop and its hooks then treat this as the last step: validate, save, stop.
                runner.train_loop._max_iters = runner.iter + 1

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        checkpoint["meta"]["clock"] = asdict(self.clock)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        if runner._resume and "clock" in checkpoint["meta"]:
            saved = Clock(**checkpoint["meta"]["clock"])
            self.clock.overhead_s, self.clock.trained_s = saved.overhead_s, saved.trained_s


def _on_rank_zero(seconds: float) -> float:
    """Ranks must agree on the time, or one would stop while another waits for it."""
    shared = torch.tensor(seconds, dtype=torch.float64)
    broadcast(shared)
    return float(shared)


@torch.no_grad()
def _validation_time(runner: Runner) -> float:
    """From the quickest of three batches, since the first pays for setting up kernels."""
    if runner.val_loop is None:
        return 0.0
    loader, times = runner.val_dataloader, []
    runner.model.eval()
    for _ in range(3):
        start = time.monotonic()
        runner.model.val_step(loader.collate_fn([loader.dataset[0]]))
        times.append(time.monotonic() - start)
    return min(times) * len(loader.sampler)
