"""Tutti: model-based testing of multimodal applications."""

__version__ = "0.1.0"
__all__ = ["__version__"]
