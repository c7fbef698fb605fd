"""The parts of YOLO-IR (Scientific Reports, doi 10.1038/s41598-025-32314-1)."""
