"""Adapters between arrays and what the scene holds."""
