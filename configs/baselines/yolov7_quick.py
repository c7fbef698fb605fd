_base_ = ["../_base_/models/yolov7.py", "../_base_/recipes/crops.py"]
