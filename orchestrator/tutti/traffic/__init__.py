"""Recorded MQTT traffic: makes a recording, reads one, and holds it against a suite."""
