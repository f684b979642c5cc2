"""Whether the application was right: the record, the CARE oracles, deadlines, doubt and verdicts."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
