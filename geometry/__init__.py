"""Clouds, cameras, projection and shapes: arrays in, arrays out."""
