"""Pictures of detections."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from skyspot.core.detections import Detections

_COLOURS = ("#ffd400", "#00e0ff", "#ff5ca8", "#5cff7a", "#ff8c1a", "#b894ff")
_MIN_WIDTH_PX = 960


def draw_detections(image: np.ndarray, found: Detections) -> Image.Image:
    """Small frames are enlarged, and outlines and labels lie outside the box, to hide nothing."""
    picture = Image.fromarray(image).convert("RGB")
    zoom = -(-_MIN_WIDTH_PX // picture.width)
    picture = picture.resize((picture.width * zoom, picture.height * zoom))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(size=12)
    for xyxy, score, label in zip(found.xyxy, found.scores, found.labels, strict=True):
        left, top, right, bottom = (xyxy * zoom + [-2, -2, 2, 2]).tolist()
        colour = _COLOURS[label % len(_COLOURS)]
        pen.rectangle((left, top, right, bottom), outline=colour, width=2)
        text = f"{found.class_names[label]} {score:.2f}"
        x = max(0, min(left, picture.width - font.getlength(text)))
        y = top - 15 if top >= 15 else bottom + 1
        pen.text((x, y), text, colour, font, stroke_width=1, stroke_fill="black")
    return picture
