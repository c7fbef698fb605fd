# A clone of github.com/suojiashun/HIT-UAV-Infrared-Thermal-Dataset. --data replaces the path.
data = dict(root="data/hit-uav")
