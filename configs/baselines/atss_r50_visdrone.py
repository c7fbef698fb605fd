_base_ = [
    "../_base_/models/atss_r50.py",
    "../_base_/datasets/visdrone.py",
    "../_base_/recipes/frames.py",
]
