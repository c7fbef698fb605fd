_base_ = ["../_base_/models/yolov5m.py", "../_base_/recipes/crops.py"]
