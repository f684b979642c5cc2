"""Sensors on their own, with no model and no verdict."""
