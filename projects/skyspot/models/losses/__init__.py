"""Box similarities and the losses built on them."""
