"""The matcher protocol, and matchers for the usual libraries."""
