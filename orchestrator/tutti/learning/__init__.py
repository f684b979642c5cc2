"""Trains and measures the explorer's rankings. Only the networks and their training need PyTorch."""
