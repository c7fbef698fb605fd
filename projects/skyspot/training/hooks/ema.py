"""YOLO's moving average of the weights and BatchNorm statistics."""

from typing import Any

from mmdet.registry import HOOKS
from mmengine.hooks import EMAHook
from mmengine.runner import Runner

from skyspot.training.optim.wrapper import has_just_stepped


@HOOKS.register_module()
class RampedEMAHook(EMAHook):
    """At optimiser step t the old average keeps the share decay * (1 - exp(-t / ramp_steps))."""

    def __init__(self, decay: float = 0.9999, ramp_steps: int = 2000) -> None:
        super().__init__(
            "mmdet.ExpMomentumEMA", momentum=1 - decay, gamma=ramp_steps, update_buffers=True
        )

    def after_train_iter(self, runner: Runner, **batch: Any) -> None:
        if has_just_stepped(runner.optim_wrapper):
            super().after_train_iter(runner, **batch)
