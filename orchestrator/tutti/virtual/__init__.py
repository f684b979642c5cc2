"""Virtual time: a clock that skips idle time, and a broker in memory. A run on them stays in one process."""
