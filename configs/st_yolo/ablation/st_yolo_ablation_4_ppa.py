_base_ = "../../baselines/yolov5s_visdrone.py"

model = dict(neck=dict(blocks=["CPA"] * 4))
