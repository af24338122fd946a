"""Measuring erected steel: finding each member, fitting its outline, and judging it."""
