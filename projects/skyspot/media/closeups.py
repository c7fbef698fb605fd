"""An enlarged view of one box and its surroundings."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

SUBJECT, LABELLED, DETECTED = "#ffd400", "#00c8ff", "#ff5ca8"
_CONTEXT, _LEAST_VIEW_PX = 2.5, 56


def closeup(
    image: np.ndarray,
    xyxy: np.ndarray,
    others: Sequence[tuple[np.ndarray, str]] = (),
    side_px: int = 176,
) -> Image.Image:
    """A square picture. `others` are further (N, 4) boxes, each lot with its colour."""
    height, width = image.shape[:2]
    view = int(min(max(_CONTEXT * (xyxy[2:] - xyxy[:2]).max(), _LEAST_VIEW_PX), max(height, width)))
    slack = np.maximum([width - view, height - view], 0)
    left, top = ((xyxy[:2] + xyxy[2:] - view) / 2).clip(0, slack).astype(int).tolist()
    part = Image.fromarray(np.ascontiguousarray(image[top : top + view, left : left + view]))
    picture = part.crop((0, 0, view, view)).resize((side_px, side_px)).convert("RGB")
    pen = ImageDraw.Draw(picture)
    for boxes, colour in (*others, (xyxy[None], SUBJECT)):
        for box in ((boxes - [left, top, left, top]) * (side_px / view) + [-2, -2, 1, 1]).tolist():
            pen.rectangle(box, outline=colour, width=2 if colour == SUBJECT else 1)
    return picture


def jpeg_bytes(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()
