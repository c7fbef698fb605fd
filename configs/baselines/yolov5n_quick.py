_base_ = ["../_base_/models/yolov5n.py", "../_base_/recipes/crops.py"]
