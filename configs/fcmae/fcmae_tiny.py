# Pre-trains the backbone of yolo_ir_hit_uav, with ConvNeXt V2's optimiser. It needs no labels.
_base_ = "../_base_/runtime.py"

model = dict(
    type="FCMAE",
    data_preprocessor=dict(
        type="DetDataPreprocessor",
        bgr_to_rgb=True,
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        pad_size_divisor=32,
    ),
    backbone=dict(type="GENet", size="tiny"),
)
data = dict(train="unlabelled", val=None)
recipe = dict(
    samples=dict(type="CropSamples", size=224, late_size=224, on_object=0, scale=(0.5, 1.33)),
    batch_size=256,
    epochs=1600,
    warmup_epochs=40,
    schedule=dict(shape="cosine", final_ratio=0),
)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1.5e-4, betas=(0.9, 0.95), weight_decay=0.05))
