_base_ = ["../_base_/models/speck_n.py", "../_base_/recipes/speck.py"]
