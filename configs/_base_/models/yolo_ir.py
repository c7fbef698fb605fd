# The paper-scale model. Each of its changes to YOLOv7 is one line.
_base_ = "yolov7.py"

model = dict(
    # ConvNeXt V2 expects ImageNet's statistics, under which 0 is about the usual grey.
    data_preprocessor=dict(
        mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], pad_value=0
    ),
    backbone=dict(_delete_=True, type="GENet", size="tiny"),
    neck=dict(in_channels=[192, 384, 768], simam=True, bifpn=True),
    bbox_head=dict(
        loss_bbox=dict(type="NWDLoss", constant_px="from_data", share=1.0),
        loss_cls=dict(label_smoothing=0.01),
    ),
    train_cfg=dict(
        assigner=dict(iou_calculator=dict(type="NWDCalculator", constant_px="from_data"))
    ),
    test_cfg=dict(measure="nwd", constant_px="from_data"),
)
