"""Real web applications, and how much of each a way of exploring reaches."""
