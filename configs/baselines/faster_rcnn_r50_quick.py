_base_ = ["../_base_/models/faster_rcnn_r50.py", "../_base_/recipes/crops.py"]
