"""Similarities of broadcastable (..., 4) xyxy boxes in pixels, always in float32 or better.

Nothing is clamped to [-1, 1], and CIoU's alpha acts at every IoU, unlike MMDetection's.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from skyspot.core.boxes import EPS
from skyspot.models.precision import widen

Measure = Callable[[Tensor, Tensor], Tensor]


def nwd(a: Tensor, b: Tensor, constant_px: float) -> Tensor:
    """Normalised Wasserstein similarity; YOLO-IR eq. 6-7."""
    a, b = widen(a), widen(b)
    # The centre and half-size terms add up to half the squared corner distance.
    squared = torch.stack([(a[..., i] - b[..., i]).square() for i in range(4)]).sum(dim=0) / 2
    return torch.exp(-(squared + EPS).sqrt() / constant_px)  # EPS: finite gradient at a == b


def iou(a: Tensor, b: Tensor, ratio: float = 1.0) -> Tensor:
    """With a `ratio`, Inner-IoU: each box is first scaled about its own centre.

    ST-YOLO's eq. 5 multiplies unclamped overlaps, so boxes apart on both axes would intersect.
    """
    a, b = _scaled(widen(a), ratio), _scaled(widen(b), ratio)
    width = torch.minimum(a[..., 2], b[..., 2]) - torch.maximum(a[..., 0], b[..., 0])
    height = torch.minimum(a[..., 3], b[..., 3]) - torch.maximum(a[..., 1], b[..., 1])
    overlap = width.clamp(min=0) * height.clamp(min=0)
    return overlap / (_area(a) + _area(b) - overlap + EPS)


def giou(pred: Tensor, truth: Tensor) -> Tensor:
    pred, truth = widen(pred), widen(truth)
    overlap, hull = iou(pred, truth), _enclosing(pred, truth).prod(dim=-1) + EPS
    union = (_area(pred) + _area(truth)) / (1 + overlap)
    return overlap - (hull - union) / hull


def diou(pred: Tensor, truth: Tensor) -> Tensor:
    return iou(pred, truth) - _centre_offsets(widen(pred), widen(truth)).sum(dim=-1)


def ciou(pred: Tensor, truth: Tensor) -> Tensor:
    pred, truth = widen(pred), widen(truth)
    overlap = iou(pred, truth)
    aspects = [torch.atan(size[..., 0] / size[..., 1]) for size in (_size(pred), _size(truth))]
    mismatch = (4 / math.pi**2) * (aspects[0] - aspects[1]).square()
    alpha = (mismatch / (1 - overlap + mismatch + EPS)).detach()
    return overlap - _centre_offsets(pred, truth).sum(dim=-1) - alpha * mismatch


def eiou(pred: Tensor, truth: Tensor) -> Tensor:
    pred, truth = widen(pred), widen(truth)
    sides = (_size(pred) - _size(truth)).square() / (_enclosing(pred, truth).square() + EPS)
    return diou(pred, truth) - sides.sum(dim=-1)


def siou(pred: Tensor, truth: Tensor) -> Tensor:
    """The angle term is written without the usual arcsine, which is NaN for equal centres."""
    pred, truth = widen(pred), widen(truth)
    offset = _offset(pred, truth)
    gamma = 2 - 2 * offset.prod(dim=-1).abs() / (offset.square().sum(dim=-1) + EPS)
    shares = offset.square() / (_enclosing(pred, truth).square() + EPS)
    distance = (1 - torch.exp(-gamma[..., None] * shares)).sum(dim=-1)
    return iou(pred, truth) - (distance + _shape_cost(pred, truth)) / 2


def inner(measure: Measure, pred: Tensor, truth: Tensor, ratio: float) -> Tensor:
    """`measure` with Inner-IoU for its IoU. Its penalties still use the unscaled boxes."""
    return measure(pred, truth) - iou(pred, truth) + iou(pred, truth, ratio)


def si_iou(pred: Tensor, truth: Tensor, ratio: float = 0.8, shape_scale: float = 0.0) -> Tensor:
    """Shape-IoU's penalties on Inner-IoU; ST-YOLO eq. 1-6. A ratio of 1 is Shape-IoU itself."""
    pred, truth = widen(pred), widen(truth)
    powers = _size(truth) ** shape_scale
    # Crossed on purpose: the truth's height weights the x terms, and its width the y terms.
    weights = (2 * powers / powers.sum(dim=-1, keepdim=True)).flip(-1)
    distance = (weights * _centre_offsets(pred, truth)).sum(dim=-1)
    return iou(pred, truth, ratio) - distance - _shape_cost(pred, truth, weights) / 2


def mpdiou(pred: Tensor, truth: Tensor, diagonal_px: float) -> Tensor:
    """IoU less the squared distances of two corners, as a share of the image's diagonal."""
    return iou(pred, truth) - (widen(pred) - widen(truth)).square().sum(dim=-1) / diagonal_px**2


def edge_error(pred: Tensor, truth: Tensor) -> Tensor:
    """PIoU's p: the mean offset of the four edges, each in units of the truth's side."""
    pred, truth = widen(pred), widen(truth)
    return ((pred - truth).abs() / _size(truth).tile(2)).mean(dim=-1)


def distance_gain(pred: Tensor, truth: Tensor) -> Tensor:
    """Wise-IoU's R. The enclosing box is held constant, or growing it would lower the loss."""
    pred, truth = widen(pred), widen(truth)
    diagonal = _enclosing(pred, truth).square().sum(dim=-1).detach() + EPS
    return torch.exp(_offset(pred, truth).square().sum(dim=-1) / diagonal)


def _size(xyxy: Tensor) -> Tensor:
    return (xyxy[..., 2:] - xyxy[..., :2]).clamp(min=EPS)  # a predicted size can underflow to 0


def _area(xyxy: Tensor) -> Tensor:
    size = _size(xyxy)
    return size[..., 0] * size[..., 1]


def _scaled(xyxy: Tensor, ratio: float) -> Tensor:
    if ratio == 1:
        return xyxy
    margin = _size(xyxy) * ((ratio - 1) / 2)
    return xyxy + torch.cat([-margin, margin], dim=-1)


def _offset(a: Tensor, b: Tensor) -> Tensor:
    return (a[..., :2] + a[..., 2:] - b[..., :2] - b[..., 2:]) / 2


def _enclosing(a: Tensor, b: Tensor) -> Tensor:
    return torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])


def _centre_offsets(a: Tensor, b: Tensor) -> Tensor:
    """(..., 2): dx² and dy² between the centres, over the enclosing box's squared diagonal."""
    return _offset(a, b).square() / (_enclosing(a, b).square().sum(dim=-1, keepdim=True) + EPS)


def _shape_cost(a: Tensor, b: Tensor, weights: Tensor | float = 1.0) -> Tensor:
    error = weights * (_size(a) - _size(b)).abs() / torch.maximum(_size(a), _size(b))
    return (1 - torch.exp(-error)).pow(4).sum(dim=-1)
