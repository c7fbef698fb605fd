_base_ = [
    "../_base_/models/st_yolo.py",
    "../_base_/datasets/carpk.py",
    "../_base_/recipes/st_yolo.py",
]
