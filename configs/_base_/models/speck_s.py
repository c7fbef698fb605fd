_base_ = "speck_n.py"

model = dict(
    backbone=dict(widths=(16, 32, 80, 128, 192), depths=(0, 1, 3, 3, 2)),
    neck=dict(in_channels=(80, 128, 192), depths=(2, 1)),
    bbox_head=dict(in_channels=80),
)
