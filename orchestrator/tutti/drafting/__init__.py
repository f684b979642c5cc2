"""Writes a first model and suite, from recorded traffic or from an AsyncAPI document."""
