"""What causes a matcher's errors, proven by undoing it."""
