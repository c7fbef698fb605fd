"""Ignored regions for the stock heads whose assigners know nothing of them."""

from typing import Any

import torch
from mmdet.models.dense_heads.base_dense_head import BaseDenseHead
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.utils import apply_to
from torch import Tensor

from skyspot.models.heads.samples import gather_boxes
from skyspot.models.task_modules.slots import SlotGrid
from skyspot.training.weights import detector_of


@HOOKS.register_module()
class IgnoredRegionsHook(Hook):
    def before_train(self, runner: Runner) -> None:
        head = getattr(detector_of(runner), "bbox_head", None)
        knows = getattr(getattr(head, "assigner", None), "ignore_iof_thr", -1) > 0
        if isinstance(head, BaseDenseHead) and not knows:
            spare_regions(head)


def spare_regions(head: Any) -> None:
    """No gradient leaves a cell that touches an ignored region, unless it touches an object too."""
    loss_by_feat, loss = head.loss_by_feat, head.loss

    def spared_loss(features: Any, samples: Any) -> Any:
        def spare(output: Tensor) -> Tensor:
            size_hw = (output.shape[2], output.shape[3])
            stride = 1 << (-(-samples[0].batch_input_shape[0] // size_hw[0]) - 1).bit_length()
            grid = SlotGrid(output.new_empty(1, 1, 2), [stride], [size_hw])
            ignored, objects = (
                grid.touching(gather_boxes(samples, field, output), len(samples))
                for field in ("ignored_instances", "gt_instances")
            )
            return torch.where((ignored & ~objects).view(-1, 1, *size_hw), output.detach(), output)

        def is_map(value: Any) -> bool:
            return torch.is_tensor(value) and value.ndim == 4

        head.loss_by_feat = lambda *inputs: loss_by_feat(
            *(apply_to(x, is_map, spare) if is_map(x[0]) else x for x in inputs)
        )
        return loss(features, samples)

    head.loss = spared_loss
