"""Running a model on images, without torch."""
