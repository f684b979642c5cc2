"""Tutti: model-based testing of multimodal applications."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tutti.api import run
    from tutti.dispatch.stage import HookContext
    from tutti.errors import BadInput
    from tutti.results.summary import Finding, Summary
    from tutti_agents.judge import Transcript

__version__ = "0.2.0"
__all__ = ["BadInput", "Finding", "HookContext", "Summary", "Transcript", "__version__", "run"]
_HOMES = {
    "BadInput": "tutti.errors",
    "Finding": "tutti.results.summary",
    "HookContext": "tutti.dispatch.stage",
    "Summary": "tutti.results.summary",
    "Transcript": "tutti_agents.judge",
    "run": "tutti.api",
}


def __getattr__(name: str) -> object:
    """Each is imported when it is first used, so that the command starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'tutti' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
