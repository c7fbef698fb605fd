_base_ = [
    "../_base_/models/yolox_s.py",
    "../_base_/datasets/visdrone.py",
    "../_base_/recipes/st_yolo.py",
]
