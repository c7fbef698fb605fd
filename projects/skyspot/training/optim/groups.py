"""Which parameters are decayed."""

from typing import Any

from mmdet.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS, OPTIMIZERS
from mmengine.model import is_model_wrapper
from mmengine.optim import OptimWrapper
from torch import nn


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class DecayKernelsOnly:
    """Decays convolution and linear weights, and no bias, norm, gain, prompt or fusion weight.

    `paramwise_cfg` may hold `backbone_lr_mult`, for a backbone that is already trained.
    """

    def __init__(
        self, optim_wrapper_cfg: dict[str, Any], paramwise_cfg: dict[str, float] | None = None
    ) -> None:
        self.wrapper = dict(optim_wrapper_cfg)
        self.optimizer = self.wrapper.pop("optimizer")
        self.paramwise = paramwise_cfg or {}

    def __call__(self, model: Any) -> OptimWrapper:
        detector = model.module if is_model_wrapper(model) else model
        groups = self._groups(detector, **self.paramwise)
        optimizer = OPTIMIZERS.build({**self.optimizer, "params": groups})
        return OPTIM_WRAPPERS.build(
            {"type": "OptimWrapper", **self.wrapper, "optimizer": optimizer}
        )

    def _groups(self, detector: nn.Module, backbone_lr_mult: float = 1.0) -> list[dict[str, Any]]:
        members: dict[tuple[str, float], list[nn.Parameter]] = {}
        for path, layer in detector.named_modules():
            multiplier = backbone_lr_mult if path.startswith("backbone") else 1.0
            for name, parameter in layer.named_parameters(recurse=False):
                is_kernel = isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Linear)
                role = "bias" if name == "bias" else "other"
                role = "kernel" if is_kernel and name == "weight" else role
                if parameter.requires_grad:
                    members.setdefault((role, multiplier), []).append(parameter)
        return [
            {"params": parameters, "role": role, "lr": self.optimizer["lr"] * multiplier}
            | ({} if role == "kernel" else {"weight_decay": 0.0})
            for (role, multiplier), parameters in members.items()
        ]
