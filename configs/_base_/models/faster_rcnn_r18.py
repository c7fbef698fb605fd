_base_ = "faster_rcnn_r50.py"

model = dict(
    backbone=dict(depth=18, init_cfg=dict(checkpoint="hf://timm/resnet18.a1_in1k")),
    neck=dict(in_channels=[64, 128, 256, 512]),
)
