"""Learns a model and a suite from recorded traffic. `learning.py` has the stages in order."""
