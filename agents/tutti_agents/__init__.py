"""What runs on every worker: plays the simulated users and judges the replies. Nothing here is public."""

__all__: list[str] = []
