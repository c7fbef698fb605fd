_base_ = ["speck_n.py", "../_base_/datasets/hit_uav_by_flight.py"]
