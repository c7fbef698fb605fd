_base_ = ["../_base_/models/retinanet_r18.py", "../_base_/recipes/crops.py"]
