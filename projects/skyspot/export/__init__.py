"""From trained weights to files that run without torch."""
