"""Hooks for the stock Runner."""
