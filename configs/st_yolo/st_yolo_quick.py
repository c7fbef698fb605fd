_base_ = ["../_base_/models/st_yolo.py", "../_base_/recipes/crops.py"]
