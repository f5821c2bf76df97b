"""Everything that asks a model: the mask scorer, and matchers for the usual libraries."""
