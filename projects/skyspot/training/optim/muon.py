"""Muon for kernels and AdamW for the rest, at one learning rate.

Muon steps along the orthogonalised momentum of each weight matrix. torch.optim.Muon takes only
2-D parameters, so it cannot train a convolution.
"""

from collections import defaultdict
from typing import Any

import torch
from mmdet.registry import OPTIMIZERS
from torch import Tensor

from skyspot.training.optim.precision import fast_half_dtype

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # a quintic that drives singular values towards 1
_ROUNDS = 5
_MOMENTUM = 0.95
_NARROWEST = 32  # predictors, gates and stems have fewer rows or columns, and are left to AdamW


@OPTIMIZERS.register_module()
class MuonAdamW(torch.optim.AdamW):
    def __init__(
        self,
        params: Any,
        lr: float,
        weight_decay: float = 0.0,
        betas: tuple[float, float] = (0.9, 0.99),
    ) -> None:
        super().__init__(params, lr, betas, weight_decay=weight_decay, foreach=True)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            # Matrices of one shape are orthogonalised together.
            batches: dict[torch.Size, list[Tensor]] = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None and group.get("role") != "other" and _is_matrix(weight):
                    batches[weight.shape].append(weight)
            for weights in batches.values():
                directions = orthogonalise(torch.stack([self._momentum(w) for w in weights]))
                # This gives the update the size of a typical AdamW one.
                rate = group["lr"] * 0.2 * max(directions.shape[1:]) ** 0.5
                for weight, direction in zip(weights, directions, strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    rows = weight.movedim(1, -1)
                    rows.sub_(direction.reshape(rows.shape), alpha=rate)
                    weight.grad = None  # so that AdamW passes over it
        super().step()

    def _momentum(self, weight: Tensor) -> Tensor:
        """Nesterov momentum, as an (out, in) matrix: a free view of a channels-last kernel."""
        assert weight.grad is not None
        if "momentum" not in (state := self.state[weight]):
            # AdamW expects a step count in every state that it loads.
            state.update(momentum=torch.zeros_like(weight), step=torch.zeros(()))
        state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
        return weight.grad.lerp_(state["momentum"], _MOMENTUM).movedim(1, -1).flatten(1)


def orthogonalise(matrices: Tensor) -> Tensor:
    """(N, rows, columns) with the same singular vectors, and singular values near 1."""
    half = fast_half_dtype(matrices.device.type) == torch.bfloat16
    x = matrices.bfloat16() if half else matrices
    x = x * (1 / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(x.dtype)
    tall = x.shape[1] > x.shape[2]
    x = x.mT if tall else x
    a, b, c = _NEWTON_SCHULZ
    for _ in range(_ROUNDS):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        polynomial.diagonal(dim1=1, dim2=2).add_(a)
        x = polynomial @ x
    return x.mT if tall else x


def _is_matrix(weight: Tensor) -> bool:
    depthwise = weight.ndim > 2 and weight.shape[1] == 1
    return weight.ndim > 1 and not depthwise and min(len(weight), weight[0].numel()) >= _NARROWEST
