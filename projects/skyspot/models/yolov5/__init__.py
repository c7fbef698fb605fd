"""YOLOv5 v7.0."""
