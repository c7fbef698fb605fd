_base_ = ["../_base_/models/speck_s.py", "../_base_/recipes/speck.py"]
