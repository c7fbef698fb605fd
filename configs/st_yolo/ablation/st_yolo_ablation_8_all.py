_base_ = "../st_yolo_visdrone.py"
