_base_ = "anchor_yolo.py"

model = dict(
    backbone=dict(type="YOLOv5Backbone", width=0.5, depth=0.33),
    neck=dict(type="YOLOv5Neck", width=0.5, depth=0.33),
    bbox_head=dict(in_channels=[128, 256, 512]),
    train_cfg=dict(assigner=dict(type="YOLOv5Assigner")),
)
