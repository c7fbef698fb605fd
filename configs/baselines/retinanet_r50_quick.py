_base_ = ["../_base_/models/retinanet_r50.py", "../_base_/recipes/crops.py"]
