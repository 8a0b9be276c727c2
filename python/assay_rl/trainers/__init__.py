"""Adapters, one module for each trainer. A module's `__all__` is what it promises."""
