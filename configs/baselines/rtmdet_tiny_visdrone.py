_base_ = [
    "../_base_/models/rtmdet_tiny.py",
    "../_base_/datasets/visdrone.py",
    "../_base_/recipes/st_yolo.py",
]
