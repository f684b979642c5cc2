"""What the compiler emits, and what runs it: routines, their library, and the stepping of task trees."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
