"""Reading, scaling and drawing on images."""
