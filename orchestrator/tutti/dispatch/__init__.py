"""Starts what a run needs, hands scenarios to workers, and stops it all again."""
