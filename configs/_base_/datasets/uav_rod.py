# The folder that holds train and test. --data replaces the path.
# It has no val split, and published figures are on test.
data = dict(root="data/uav-rod", val="test")
