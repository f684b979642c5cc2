"""Uses a GUI with no model of it: looks at a screen, and acts where a person would."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
