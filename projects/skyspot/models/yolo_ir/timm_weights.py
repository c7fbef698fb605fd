"""timm's ConvNeXt V2 weights as GENet's. They are CC BY-NC 4.0, so no config asks for them."""

import re

from torch import Tensor

_TELLTALE = "stages.0.blocks.0.mlp.grn.weight"
_BLOCK_PARTS = {
    "conv_dw": "depthwise",
    "norm": "mix.0",
    "mlp.fc1": "mix.1",
    "mlp.grn": "mix.3",
    "mlp.fc2": "mix.4",
}


def from_timm(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Under a detector's names, without the classifier. Any other weights stay as they are."""
    if _TELLTALE not in weights:
        return weights
    renamed = {}
    for name, values in weights.items():
        if block := re.fullmatch(r"stages\.(\d)\.blocks\.(\d+)\.(.+)\.(weight|bias)", name):
            stage, index, part, kind = block.groups()
            position = int(index) + (2 if stage != "0" else 0)  # after the two that halve the map
            name = f"stages.{stage}.{position}.{_BLOCK_PARTS.get(part, part)}.{kind}"
            values = values.squeeze() if part.startswith("mlp") else values  # may be 1x1 kernels
        if name.startswith(("stem", "stages")):
            renamed[f"backbone.{name.replace('downsample.', '')}"] = values
    return renamed
