"""From folders of images to the files that a field team takes away."""
