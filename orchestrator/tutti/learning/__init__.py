"""Trains and measures the explorer's rankings. Only `networks`, `heat_networks` and `training` need PyTorch."""
