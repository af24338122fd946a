"""Shipped models, tables and simulated demo samples."""

from pathlib import Path

ASSETS = Path(__file__).parent
