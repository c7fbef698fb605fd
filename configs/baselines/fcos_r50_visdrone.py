_base_ = [
    "../_base_/models/fcos_r50.py",
    "../_base_/datasets/visdrone.py",
    "../_base_/recipes/frames.py",
]
