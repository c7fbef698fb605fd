# Set B: its frames, with the ViPER file or the VOC export. --data replaces the path.
# It has no splits, so stretches of its one clip are held out.
data = dict(root="data/utuav-b")
