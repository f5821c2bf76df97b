"""Everything a person sees. Views read an `Explanation` and never touch a model."""
