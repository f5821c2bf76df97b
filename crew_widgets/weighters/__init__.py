"""Weighters: from a function of masks and a feature count to one weight for each feature."""
