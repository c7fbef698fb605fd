"""Speck: our own detector, made for small objects and for CPUs."""
