_base_ = "yolov5s.py"

_size = dict(width=0.25, depth=0.33)
model = dict(backbone=_size, neck=_size, bbox_head=dict(in_channels=[64, 128, 256]))
