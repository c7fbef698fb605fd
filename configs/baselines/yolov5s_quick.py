_base_ = ["../_base_/models/yolov5s.py", "../_base_/recipes/crops.py"]
