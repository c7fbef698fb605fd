"""Small-object detection in thermal and visible drone imagery."""

__version__ = "0.1.0"
