_base_ = "../../baselines/yolov7_hit_uav.py"

model = dict(
    bbox_head=dict(loss_bbox=dict(type="NWDLoss", constant_px="from_data")),
    train_cfg=dict(
        assigner=dict(iou_calculator=dict(type="NWDCalculator", constant_px="from_data"))
    ),
    test_cfg=dict(measure="nwd", constant_px="from_data"),
)
