_base_ = "yolov5s.py"

model = dict(
    backbone=dict(blocks=["C3", "C3", "C3", "C3_CAA"]),
    neck=dict(blocks=["CPA", "CPA", "CPA", "CPA"]),
    bbox_head=dict(loss_bbox=dict(type="SIIoULoss", ratio=0.8)),
)
