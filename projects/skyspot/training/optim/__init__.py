"""Optimisers, parameter groups and mixed precision."""
