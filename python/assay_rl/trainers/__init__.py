"""Adapters, one module for each trainer."""
