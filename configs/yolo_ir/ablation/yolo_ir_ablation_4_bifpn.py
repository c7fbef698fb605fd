_base_ = "../../baselines/yolov7_hit_uav.py"

model = dict(neck=dict(bifpn=True))
