_base_ = "yolov5s.py"

_size = dict(width=0.75, depth=0.67)
model = dict(backbone=_size, neck=_size, bbox_head=dict(in_channels=[192, 384, 768]))
