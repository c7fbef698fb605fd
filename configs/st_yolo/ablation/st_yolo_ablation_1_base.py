_base_ = "../../baselines/yolov5s_visdrone.py"
