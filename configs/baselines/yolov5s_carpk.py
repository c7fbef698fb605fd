_base_ = [
    "../_base_/models/yolov5s.py",
    "../_base_/datasets/carpk.py",
    "../_base_/recipes/st_yolo.py",
]
