"""Filaments in point clouds: walls are found, unrolled, drawn from outside and traced."""
