_base_ = [
    "../_base_/models/st_yolo.py",
    "../_base_/datasets/uav_rod.py",
    "../_base_/recipes/st_yolo.py",
]
