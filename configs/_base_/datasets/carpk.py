# CARPK_devkit. --data replaces the path.
# It has no val split, and published figures are on test.
data = dict(root="data/carpk", val="test")
