# Whole frames without mosaic, for the MMDetection baselines, whose backbones start trained.
_base_ = "../runtime.py"

recipe = dict(
    input_size=640,
    samples=dict(type="MosaicSamples", mosaic_until=0, scale=(0.75, 1.33)),
    batch_size=16,
    epochs=72,
    schedule=dict(shape="cosine", final_ratio=0.01, warmup_steps=500),
    ema=dict(decay=0.9998, ramp_steps=2000),
    validations=12,
)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=2e-4, weight_decay=0.05), max_grad_norm=35)
