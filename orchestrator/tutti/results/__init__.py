"""One stream of results, and everything that reads it: the tally, the store, the console, the log and JUnit."""
