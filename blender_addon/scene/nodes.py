"""Building node trees as expressions."""

from typing import Any

import bpy


def node(
    tree: bpy.types.NodeTree, kind: str, inputs: dict[Any, Any] | None = None, **settings: Any
) -> Any:
    """Add a node and return its outputs. Each input, by name or number, is a socket or a value."""
    added = tree.nodes.new(kind)
    added.location = (200 * len(tree.nodes), 0)
    for name, value in settings.items():
        setattr(added, name, value)
    for key, value in (inputs or {}).items():
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, added.inputs[key])
        else:
            added.inputs[key].default_value = value
    return added.outputs
