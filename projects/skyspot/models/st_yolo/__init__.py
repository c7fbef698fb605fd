"""The parts of ST-YOLO (Drones 9(5), 338, doi 10.3390/drones9050338)."""
