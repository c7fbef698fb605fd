"""A backbone as a stem and four stages."""

from collections.abc import Iterable
from typing import Any

from mmengine.model import BaseModule
from torch import Tensor, nn


class StagedBackbone(BaseModule):
    """Stages end at strides 4, 8, 16 and 32. The last three are the outputs."""

    def __init__(
        self, stem: nn.Module, stages: Iterable[nn.Module], init_cfg: dict[str, Any] | None
    ) -> None:
        super().__init__(init_cfg)
        self.stem = stem
        self.stages = nn.ModuleList(stages)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        maps = [self.stem(images)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return tuple(maps[-3:])
