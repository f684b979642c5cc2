"""What a simulated user does: follows the script, plans fusion, moves the body, and suffers injected faults."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
