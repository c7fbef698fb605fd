# ST-YOLO's section 4.2, with YOLOv5's defaults where the paper is silent.
_base_ = "../runtime.py"

recipe = dict(
    input_size=640,
    samples=dict(type="MosaicSamples", scale=(0.5, 1.5), shift=0.1),
    batch_size=16,
    nominal_batch=64,
    epochs=200,
    warmup_epochs=3,
    schedule=dict(shape="linear", final_ratio=0.01, warmup_steps=100),
    ema=dict(decay=0.9999, ramp_steps=2000),
    validations=20,
)
optim_wrapper = dict(
    optimizer=dict(type="Adam", lr=1e-3, betas=(0.937, 0.999), weight_decay=5e-4),
    max_grad_norm=10,
)
