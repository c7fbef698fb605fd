"""SimAM, attention without parameters; YOLO-IR eq. 1-3.

Departures, both after SimAM's own code: the variance is over HW - 1, and a sigmoid bounds the gate.
"""

from mmdet.registry import MODELS
from torch import Tensor, nn

from skyspot.models.precision import widen


@MODELS.register_module()
class SimAM(nn.Module):
    """Favours the pixels that stand out from their channel's mean over the whole map."""

    def __init__(self, regulariser: float = 1e-4) -> None:
        super().__init__()
        self.regulariser = regulariser

    def forward(self, x: Tensor) -> Tensor:
        wide = widen(x)
        squared = (wide - wide.mean(dim=(2, 3), keepdim=True)).square()
        variance = squared.sum(dim=(2, 3), keepdim=True) / max(x.shape[2] * x.shape[3] - 1, 1)
        gate = (squared / (4 * (variance + self.regulariser)) + 0.5).sigmoid()
        return x * gate.to(x.dtype)
