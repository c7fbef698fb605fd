"""YOLO's moving average of the weights and BatchNorm statistics."""

import math
from typing import Any

import torch
from mmdet.models.layers import ExpMomentumEMA
from mmdet.registry import HOOKS, MODELS
from mmengine.hooks import EMAHook
from mmengine.runner import Runner
from torch import Tensor, nn

from skyspot.training.optim.wrapper import has_just_stepped


@MODELS.register_module()
class BatchedEMA(ExpMomentumEMA):
    """MMDetection's average, updated in one call where it makes several for each tensor."""

    _pairs: tuple[list[Tensor], list[Tensor]] | None = None

    @torch.no_grad()
    def update_parameters(self, model: nn.Module) -> None:
        if self._pairs is None:
            self._pairs = (_floats(self.module), _floats(model))
        steps = int(self.steps)
        share = (1 - self.momentum) * math.exp(-(1 + steps) / self.gamma) + self.momentum
        torch._foreach_lerp_(*self._pairs, share if steps else 1.0)
        self.steps += 1


def _floats(model: nn.Module) -> list[Tensor]:
    return [x for x in model.state_dict(keep_vars=True).values() if x.is_floating_point()]


@HOOKS.register_module()
class RampedEMAHook(EMAHook):
    """At optimiser step t the old average keeps the share decay * (1 - exp(-t / ramp_steps))."""

    def __init__(self, decay: float = 0.9999, ramp_steps: int = 2000) -> None:
        super().__init__(
            "mmdet.BatchedEMA", momentum=1 - decay, gamma=ramp_steps, update_buffers=True
        )

    def after_train_iter(self, runner: Runner, **batch: Any) -> None:
        if has_just_stepped(runner.optim_wrapper):
            super().after_train_iter(runner, **batch)
