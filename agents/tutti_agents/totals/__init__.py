"""What merely adds up, as the orchestrator gets it: sums, histograms and coverage."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
