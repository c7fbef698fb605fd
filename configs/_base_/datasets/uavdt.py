# The folder with UAV-benchmark-M, UAV-benchmark-MOTD_v1.0 and M_attr. --data replaces the path.
# It has no val split, and published figures are on test.
data = dict(root="data/uavdt", val="test")
