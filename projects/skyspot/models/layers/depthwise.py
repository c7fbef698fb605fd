"""A depthwise convolution that trains quickly on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d


class DepthwiseConv(nn.Conv2d):
    """Keeps the size. oneDNN has a fast forward for large depthwise kernels but no fast weight
    gradient, so on a CPU both gradients are computed as forward convolutions."""

    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__(channels, channels, kernel, padding=kernel // 2, groups=channels)

    def forward(self, x: Tensor) -> Tensor:
        if x.device.type != "cpu" or not self.training or self.bias is None:
            return super().forward(x)
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype
        return _ForwardOnly.apply(x.to(dtype), self.weight.to(dtype), self.bias.to(dtype))


class _ForwardOnly(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return conv2d(x, weight, bias, padding=weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (x, weight), (grad,) = ctx.saved_tensors, grads
        padding = weight.shape[-1] // 2
        grad_x = conv2d(grad, weight.flip(2, 3), padding=padding, groups=len(weight))
        # Correlate each of the B * C maps with its own gradient, as one channels-last image.
        maps = x.permute(2, 3, 0, 1).flatten(2)[None].permute(0, 3, 1, 2)
        kernels = grad.flatten(0, 1)[:, None]
        each = conv2d(maps, kernels, padding=padding, groups=len(kernels))
        return grad_x, each.reshape(len(x), *weight.shape).sum(dim=0), grad.sum(dim=(0, 2, 3))
