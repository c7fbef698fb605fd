_base_ = "retinanet_r18_quick.py"

model = dict(
    backbone=dict(depth=50, init_cfg=dict(checkpoint="hf://timm/resnet50.a1_in1k")),
    neck=dict(in_channels=[256, 512, 1024, 2048]),
)
