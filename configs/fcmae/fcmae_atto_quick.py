# Pre-trains the backbone of yolo_ir_atto_quick in minutes, with the crop recipe's optimiser.
_base_ = "fcmae_tiny.py"

model = dict(backbone=dict(size="atto"), decoder_width=256)
recipe = dict(
    samples=dict(size=160, late_size=160, scale=(0.75, 1.33)),
    batch_size=16,
    steps=5000,
    warmup_epochs=0,
    schedule=dict(warmup_steps=60),
)
optim_wrapper = dict(optimizer=dict(type="MuonAdamW", lr=2e-3), max_grad_norm=10)
