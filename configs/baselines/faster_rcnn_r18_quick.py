_base_ = ["../_base_/models/faster_rcnn_r18.py", "../_base_/recipes/crops.py"]
