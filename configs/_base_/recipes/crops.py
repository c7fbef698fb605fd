# For any model: small crops at native resolution, validated on whole frames.
_base_ = "../runtime.py"

recipe = dict(
    samples=dict(type="CropSamples", size=160, hsv_gains=(0.015, 0.5, 0.3), brightness=20),
    batch_size=16,
    steps=5000,
    schedule=dict(shape="flat_then_linear", final_ratio=0.01, warmup_steps=60),
    ema=dict(decay=0.98, ramp_steps=100),
)
optim_wrapper = dict(optimizer=dict(type="MuonAdamW", lr=4e-3, weight_decay=0.05), max_grad_norm=10)
