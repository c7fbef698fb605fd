"""Learning rate and warm-up as functions of the run's progress, so that a time budget fits them."""

import math
from collections.abc import Callable
from typing import Any

from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner

from skyspot.core.errors import ConfigError, suggest
from skyspot.training.clock import progress_of

# Each falls from 1 to 0 as progress goes from 0 to 1.
_SHAPES: dict[str, Callable[[float], float]] = {
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,
    "flat_then_linear": lambda progress: min(1, (1 - progress) / 0.6),
}
_LONGEST_WARMUP = 0.2  # of the run, however few steps it has


@HOOKS.register_module()
class ScheduleHook(Hook):
    """Decays the rate to `final_ratio` of its start, in `stairs` equal stages or smoothly.

    Warm-up is linear. The rate rises from 0, or for biases starts at `warmup_bias_lr`; SGD's
    momentum rises from `warmup_momentum`; and the number of batches summed rises from 1.
    """

    priority = "HIGHEST"

    def __init__(
        self,
        shape: str = "linear",
        final_ratio: float = 0.01,
        stairs: int | None = None,
        warmup_steps: int = 100,
        warmup_bias_lr: float = 0.0,
        warmup_momentum: float = 0.8,
    ) -> None:
        if shape not in _SHAPES:
            raise ConfigError(f"unknown schedule shape '{shape}'; {suggest(shape, _SHAPES)}")
        self.shape, self.final_ratio, self.stairs = _SHAPES[shape], final_ratio, stairs
        self.warmup_steps = warmup_steps
        self.warmup_bias_lr, self.warmup_momentum = warmup_bias_lr, warmup_momentum

    def before_run(self, runner: Runner) -> None:
        # Read before a checkpoint is, so that a resumed run follows the config's rate.
        groups = getattr(runner.optim_wrapper, "param_groups", [])
        self.peaks = [(group["lr"], group.get("momentum")) for group in groups]

    def before_train_iter(self, runner: Runner, **_: Any) -> None:
        progress = progress_of(runner, runner.iter)
        warm = min(
            1, max((runner.iter + 1) / max(self.warmup_steps, 1), progress / _LONGEST_WARMUP)
        )
        if self.stairs:
            progress = math.floor(progress * self.stairs + 1e-9) / self.stairs
        decay = _between(self.final_ratio, 1, self.shape(progress))

        wrapper = runner.optim_wrapper
        for group, (lr, momentum) in zip(wrapper.param_groups, self.peaks, strict=True):
            start = self.warmup_bias_lr if group.get("role") == "bias" else 0
            group["lr"] = _between(start, lr * decay, warm)
            if momentum:
                group["momentum"] = _between(self.warmup_momentum, momentum, warm)
        if getattr(wrapper, "sum_batches", None):
            wrapper.batches_per_step = round(_between(1, wrapper.sum_batches, warm))


def _between(start: float, end: float, share: float) -> float:
    return start + (end - start) * share
