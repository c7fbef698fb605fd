_base_ = ["../_base_/models/speck_n.py", "../_base_/recipes/crops.py"]

recipe = dict(
    samples=dict(scale=(0.65, 1.55), on_object=0.65, on_mistake=0.25, cameras=dict()),
    batch_size=32,
    steps=20000,
)
