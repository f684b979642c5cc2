"""MQTT behind one small interface, with two clients that pass the same tests."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
