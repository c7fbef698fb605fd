# HIT-UAV with whole flights held out. Its official splits share flights.
_base_ = "hit_uav.py"

data = dict(train="grouped-train", val="grouped-val")
