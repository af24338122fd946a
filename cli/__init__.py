"""Argument parsing and progress. Every command calls one function of `jobs`."""
