"""What users hold: `Crew`, and what it shares with the baselines."""
