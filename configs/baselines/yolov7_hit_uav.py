_base_ = [
    "../_base_/models/yolov7.py",
    "../_base_/datasets/hit_uav.py",
    "../_base_/recipes/yolo_ir.py",
]

model = dict(bbox_head=dict(loss_cls=dict(label_smoothing=0.01)))
