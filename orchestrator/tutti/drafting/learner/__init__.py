"""Learns a model and a suite from recorded traffic. `study.py` has the stages in order."""
