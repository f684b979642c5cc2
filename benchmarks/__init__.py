"""Each module measures one thing and prints a table for `docs/performance.md`."""
