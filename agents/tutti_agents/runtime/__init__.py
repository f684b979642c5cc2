"""What has a clock or a connection: the worker, its driver, admission, the job queue and the pool of identities."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
