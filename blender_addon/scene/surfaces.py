"""The generators' materials as a Cycles shader."""

from typing import Any

import bpy

from ...synth.scene import Material
from .. import compat
from .nodes import node

_NOISE_SPREAD = 0.13  # Standard deviation of one octave of Blender's noise, about its mean of 0.5.


def surface(material: Material, name: str = "Surface") -> bpy.types.Material:
    """Return a new material. A mesh's `tint` attribute, if any, is added to its brightness of 1."""
    made = bpy.data.materials.new(name)
    made.diffuse_color = (*material.colour, 1.0)
    tree = compat.node_tree(made)
    tree.nodes.clear()
    geometry = node(tree, "ShaderNodeNewGeometry")

    def noise(size: float) -> Any:
        inputs = {"Vector": geometry["Position"], "Scale": 1 / size, "Detail": 0.0}
        return node(tree, "ShaderNodeTexNoise", inputs)

    def math(operation: str, *inputs: Any, kind: str = "ShaderNodeMath") -> Any:
        return node(tree, kind, dict(enumerate(inputs)), operation=operation)[0]

    def vector(operation: str, *inputs: Any) -> Any:
        return math(operation, *inputs, kind="ShaderNodeVectorMath")

    tint = node(tree, "ShaderNodeAttribute", attribute_name="tint")[2]
    brightness = math("ADD", tint, 1.0)
    if material.mottle:
        gain = material.mottle / _NOISE_SPREAD
        blotches = math("MULTIPLY_ADD", noise(8 * material.grain)[0], gain, 1 - gain / 2)
        brightness = math("MULTIPLY", brightness, blotches)
    inputs = {
        "Base Color": vector("MULTIPLY", tuple(material.colour), brightness),
        "Roughness": material.roughness,
    }
    if material.bump:
        # Tilting the normal needs one noise lookup where the Bump node needs three.
        gain = material.bump / 2**0.5 / _NOISE_SPREAD
        tilt = vector("MULTIPLY_ADD", noise(material.grain)[1], (gain,) * 3, (-gain / 2,) * 3)
        inputs["Normal"] = vector("NORMALIZE", vector("ADD", geometry["Normal"], tilt))
    shader = node(tree, "ShaderNodeBsdfPrincipled", inputs)[0]
    node(tree, "ShaderNodeOutputMaterial", {"Surface": shader})
    return made
