"""Procedural steel halls, their faults and surroundings, and labelled sections."""
