"""One optimiser step: mixed precision, YOLO's gradient summing, and a guard against NaN."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmdet.registry import OPTIM_WRAPPERS
from mmengine.device import get_device
from mmengine.dist import get_world_size
from mmengine.optim import OptimWrapper
from torch import Tensor, nn

from skyspot.core.errors import TrainingError
from skyspot.training.optim.precision import fast_half_dtype

# Float16's loss scale halves at each overflow, and may need 16 halvings to settle.
_MOST_SKIPPED = 30


@OPTIM_WRAPPERS.register_module()
class GuardedOptimWrapper(OptimWrapper):
    """Skips a step whose gradient is not finite, and stops the run if that lasts.

    `amp` is True, False, or None for wherever the hardware makes it faster. With `sum_batches`,
    gradients are summed over that many batches and over ranks, where MMEngine would average.
    """

    def __init__(
        self,
        optimizer: torch.optim.Optimizer,
        amp: bool | None = None,
        sum_batches: int | None = None,
        max_grad_norm: float | None = None,
    ) -> None:
        super().__init__(optimizer)
        self.device = get_device()
        native = fast_half_dtype(self.device)
        self.half_dtype = None if amp is False else native or (torch.bfloat16 if amp else None)
        self.scaler = torch.amp.GradScaler(self.device, enabled=self.half_dtype == torch.float16)
        self.sum_batches, self.max_grad_norm = sum_batches, max_grad_norm
        self.batches_per_step = sum_batches or 1  # the schedule lowers this during warm-up
        self.pending = 0  # batches since the last step
        self.skipped = 0  # steps in a row

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        enabled = self.half_dtype is not None
        with super().optim_context(model), torch.autocast(self.device, self.half_dtype, enabled):
            yield

    def should_sync(self) -> bool:
        return self.pending + 1 >= self.batches_per_step

    def should_update(self) -> bool:
        return self.pending >= self.batches_per_step

    def scale_loss(self, loss: Tensor) -> Tensor:
        return self.scaler.scale(loss * get_world_size() if self.sum_batches else loss)

    def backward(self, loss: Tensor, **kwargs: Any) -> None:
        super().backward(loss, **kwargs)
        self.pending += 1

    def step(self, **kwargs: Any) -> None:
        self.pending = 0
        self.scaler.unscale_(self.optimizer)
        weights = [w for group in self.optimizer.param_groups for w in group["params"]]
        gradients = [w.grad for w in weights if w.grad is not None]
        norm = nn.utils.get_total_norm(gradients, foreach=True)
        # Ranks hold the same gradient by now, so they all decide alike.
        self.skipped = 0 if norm.isfinite() else self.skipped + 1
        if self.skipped > _MOST_SKIPPED:
            raise TrainingError(
                f"the gradient has been NaN or infinite for {_MOST_SKIPPED} steps. The last good "
                "checkpoint is kept; lower the learning rate or pass --no-amp"
            )
        if not self.skipped:
            if self.max_grad_norm:
                nn.utils.clip_grads_with_norm_(weights, self.max_grad_norm, norm, foreach=True)
            self.optimizer.step(**kwargs)
        self.scaler.update()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"loss_scaler": self.scaler.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if scaler := state_dict.pop("loss_scaler", None):
            self.scaler.load_state_dict(scaler)
        super().load_state_dict(state_dict)


def has_just_stepped(wrapper: OptimWrapper) -> bool:
    """False while gradients are being summed, and after a step that was skipped."""
    return not (isinstance(wrapper, GuardedOptimWrapper) and (wrapper.pending or wrapper.skipped))
