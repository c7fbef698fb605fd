"""YOLO's moving average of the weights and BatchNorm statistics."""

from typing import Any

from mmdet.registry import HOOKS
from mmengine.hooks import EMAHook
from mmengine.runner import Runner


@HOOKS.register_module()
class RampedEMAHook(EMAHook):
    """At optimiser step t the old average keeps the share decay * (1 - exp(-t / ramp_steps))."""

    def __init__(self, decay: float = 0.9999, ramp_steps: int = 2000) -> None:
        super().__init__(
            "mmdet.ExpMomentumEMA", momentum=1 - decay, gamma=ramp_steps, update_buffers=True
        )

    def after_train_iter(self, runner: Runner, **batch: Any) -> None:
        wrapper = runner.optim_wrapper
        if not getattr(wrapper, "pending", 0) and not getattr(wrapper, "skipped", 0):
            super().after_train_iter(runner, **batch)
