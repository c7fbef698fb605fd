# Crops whose size and scale come from the data, shown as many cameras would show them.
_base_ = "crops.py"

recipe = dict(
    input_scale="from_data",
    samples=dict(
        size="from_data", scale=(0.65, 1.55), on_object=0.65, on_mistake=0.25, cameras=dict()
    ),
    batch_size=32,
    steps=20000,
)
optim_wrapper = dict(optimizer=dict(lr=6e-3))
custom_hooks = [dict(type="CarryClassesHook")]
