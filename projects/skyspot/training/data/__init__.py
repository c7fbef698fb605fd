"""Datasets, samplers and transforms for MMDetection."""
