# YOLO-IR's settings, with YOLOv7's defaults where the paper is silent.
_base_ = "../runtime.py"

recipe = dict(
    input_size=640,
    samples=dict(
        type="MosaicSamples",
        scale=(0.5, 1.5),  # YOLOv7's 0.1 to 2.0 would shrink most small objects to nothing
        shift=0.2,
        nine_chance=0.2,
        mixup_chance=0.15,
        max_aspect=20,
    ),
    batch_size=24,
    nominal_batch=64,
    epochs=300,
    warmup_epochs=3,
    schedule=dict(shape="cosine", final_ratio=0.1, warmup_steps=1000),
    ema=dict(decay=0.9999, ramp_steps=2000),
    validations=30,
)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=1e-3, betas=(0.9, 0.999), weight_decay=5e-4))
