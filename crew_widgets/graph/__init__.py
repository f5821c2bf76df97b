"""The signed graph over a pair's words."""
