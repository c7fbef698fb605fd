_base_ = "yolov7_tiny.py"

model = dict(
    backbone=dict(tiny=False),
    neck=dict(in_channels=[512, 1024, 1024], tiny=False),
    bbox_head=dict(
        in_channels=[256, 512, 1024],
        anchors=[
            [(12, 16), (19, 36), (40, 28)],
            [(36, 75), (76, 55), (72, 146)],
            [(142, 110), (192, 243), (459, 401)],
        ],
        loss_obj=dict(loss_weight=0.7),
        loss_cls=dict(loss_weight=0.3),
    ),
)
