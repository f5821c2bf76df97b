"""Many pairs: running, storing, summarising and comparing."""
