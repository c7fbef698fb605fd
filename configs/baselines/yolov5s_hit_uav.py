_base_ = [
    "../_base_/models/yolov5s.py",
    "../_base_/datasets/hit_uav.py",
    "../_base_/recipes/yolo_ir.py",
]
