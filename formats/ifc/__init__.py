"""IFC models: their steel members in, and designs and results out."""

from .reading import describe_ifc, design_of, open_ifc, read_design
from .writing import write_design, write_with_properties

__all__ = [
    "describe_ifc",
    "design_of",
    "open_ifc",
    "read_design",
    "write_design",
    "write_with_properties",
]
