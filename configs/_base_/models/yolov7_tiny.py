_base_ = "anchor_yolo.py"

model = dict(
    backbone=dict(type="YOLOv7Backbone", tiny=True),
    neck=dict(type="YOLOv7Neck", in_channels=[128, 256, 512], tiny=True),
    bbox_head=dict(in_channels=[128, 256, 512], implicit=True),
    train_cfg=dict(assigner=dict(type="YOLOv7Assigner")),
    test_cfg=dict(threshold=0.65),
)
