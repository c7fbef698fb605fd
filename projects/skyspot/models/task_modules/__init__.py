"""Anchors, box coding and assignment: the parts of a head that have no weights."""
