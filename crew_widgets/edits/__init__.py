"""Edits to a pair, and the searches over them."""
