"""Cycles rendering with exact labels, in a Blender without a window."""
