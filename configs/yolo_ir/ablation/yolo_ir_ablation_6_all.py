_base_ = "../yolo_ir_hit_uav.py"
