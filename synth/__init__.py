"""Procedural scenes, scanner simulation and rendering, with exact labels."""
