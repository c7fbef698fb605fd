_base_ = "../../baselines/yolov5s_visdrone.py"

model = dict(bbox_head=dict(loss_bbox=dict(type="InnerIoULoss", measure="siou", ratio=0.8)))
