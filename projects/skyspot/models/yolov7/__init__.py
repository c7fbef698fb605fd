"""YOLOv7 and YOLOv7-tiny."""
