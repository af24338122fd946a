"""Labelled sections of concrete: simulated, or composited from real ones."""
