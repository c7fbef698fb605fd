_base_ = ["../_base_/models/yolo_ir_atto.py", "../_base_/recipes/crops.py"]
