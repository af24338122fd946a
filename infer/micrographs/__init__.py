"""Segmenting sections of concrete, and their air-void figures."""
