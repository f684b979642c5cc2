"""A model as a probabilistic state machine: its states, what a scenario is expected to do, and drawings."""
