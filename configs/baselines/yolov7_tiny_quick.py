_base_ = ["../_base_/models/yolov7_tiny.py", "../_base_/recipes/crops.py"]
