"""What our heads share: dense boxes and scores, then one way to suppress them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from mmdet.registry import TASK_UTILS
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from torch import Tensor, nn

from skyspot.core.suppression import Suppression
from skyspot.models.heads.samples import to_instances


class DenseHead(nn.Module, ABC):
    def __init__(
        self, num_classes: int, train_cfg: dict[str, Any] | None, test_cfg: dict[str, Any] | None
    ) -> None:
        super().__init__()
        self.num_classes = num_classes
        self._assigner = TASK_UTILS.build(train_cfg["assigner"]) if train_cfg else None
        self.suppression = Suppression(**(test_cfg or {}))

    @property
    def assigner(self) -> Any:
        if self._assigner is None:
            raise ValueError("training needs model.train_cfg.assigner")
        return self._assigner

    @abstractmethod
    def decode(self, features: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """(B, S, 4) xyxy boxes in input pixels, and (B, S, K) class scores."""

    def predict(
        self, features: Sequence[Tensor], samples: Sequence[DetDataSample], rescale: bool = False
    ) -> list[InstanceData]:
        return [
            to_instances(xyxy, scores, self.suppression, sample, rescale)
            for xyxy, scores, sample in zip(*self.decode(features), samples, strict=True)
        ]
