"""CREW itself: the settings, the recipes and their stages."""
