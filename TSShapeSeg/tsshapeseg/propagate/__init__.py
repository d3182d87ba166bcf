"""Carrying drawn slices through a lesion, and through time."""
