"""`tutti.toml`: which model to run, against what, and how."""
