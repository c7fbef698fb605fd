"""Small-object detection in thermal and visible drone imagery."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skyspot.api import Detections, PositionError, SkyspotError, load, read_image, read_pose

__version__ = "0.2.0"
__all__ = ["Detections", "PositionError", "SkyspotError", "load", "read_image", "read_pose"]


def __getattr__(name: str) -> Any:
    """NumPy and Pillow are imported on first use, so that `skyspot --help` is quick."""
    if name not in __all__:
        raise AttributeError(f"module 'skyspot' has no attribute '{name}'")
    from skyspot import api

    return getattr(api, name)
