"""A scenario's random draws: their streams, and how they are recorded, played back, steered and designed."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
