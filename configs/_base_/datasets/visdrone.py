# The folder that holds VisDrone2019-DET-train and -val. --data replaces the path.
data = dict(root="data/visdrone")
