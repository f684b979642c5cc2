"""The default limit on steps, and the largest figures that the command line and a suite accept."""

DEFAULT_STEPS = 200

SEED = 2**63 - 1
SCENARIOS = 10**12
CONCURRENCY = 10_000_000
WORKERS = 4096
STEPS = 10**9
ACTIONS = 100_000  # in a browser
BROWSERS = 32
RATE = 1_000_000  # scenarios a second
