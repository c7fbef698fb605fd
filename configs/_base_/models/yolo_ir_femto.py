_base_ = "yolo_ir_pico.py"

model = dict(backbone=dict(size="femto"), neck=dict(in_channels=[96, 192, 384]))
