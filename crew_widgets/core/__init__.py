"""Records as words, the scorer and its budget, and the result with its saved form."""
