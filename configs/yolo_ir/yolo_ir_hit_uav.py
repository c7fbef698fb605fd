_base_ = [
    "../_base_/models/yolo_ir.py",
    "../_base_/datasets/hit_uav.py",
    "../_base_/recipes/yolo_ir.py",
]
