# VisDrone2019-DET in COCO or YOLO form. --data replaces the path.
data = dict(root="data/visdrone")
