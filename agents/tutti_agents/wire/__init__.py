"""How events and outputs look on the wire: Tutti's native protocol, or the application's own formats."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
