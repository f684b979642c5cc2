"""MQTT behind one small interface, with two clients that pass the same tests."""
