"""The materials and the modifier that show our objects, with or without the extension."""

import bpy

from .. import compat
from .nodes import node

DISPLAY = "display"  # The colour attribute that is shown.
VIEWPORT_POINTS = 150_000  # Solid points beyond this slow the viewport; `ui.points` draws them all.
_POINTS = "Asbuilt points"


def attribute_material(glowing: bool) -> bpy.types.Material:
    """Return the material that shows `DISPLAY`. A glowing one needs no lamp, as scans do not."""
    name = "Asbuilt scan" if glowing else "Asbuilt labels"
    if name not in bpy.data.materials:
        tree = _new_material(name)
        colour = node(tree, "ShaderNodeAttribute", attribute_name=DISPLAY)["Color"]
        kind = "ShaderNodeEmission" if glowing else "ShaderNodeBsdfDiffuse"
        node(tree, "ShaderNodeOutputMaterial", {"Surface": node(tree, kind, {"Color": colour})[0]})
        if glowing:  # Else Cycles would sample every point as a lamp.
            bpy.data.materials[name].cycles.emission_sampling = "NONE"
    return bpy.data.materials[name]


def object_material() -> bpy.types.Material:
    """Return the material that shows each object's own colour."""
    name = "Asbuilt steel"
    if name not in bpy.data.materials:
        tree = _new_material(name)
        inputs = {"Base Color": node(tree, "ShaderNodeObjectInfo")["Color"], "Roughness": 0.5}
        shader = node(tree, "ShaderNodeBsdfPrincipled", inputs)[0]
        node(tree, "ShaderNodeOutputMaterial", {"Surface": shader})
    return bpy.data.materials[name]


def show_as_points(target: bpy.types.Object) -> None:
    """Give a mesh of bare vertices the modifier that makes them points of their `radius`."""
    modifier = target.modifiers.new("Points", "NODES")
    modifier.node_group = bpy.data.node_groups.get(_POINTS) or _points_group()
    modifier.show_in_editmode = False


def _new_material(name: str) -> bpy.types.NodeTree:
    tree = compat.node_tree(bpy.data.materials.new(name))
    tree.nodes.clear()
    return tree


def _points_group() -> bpy.types.NodeTree:
    tree = bpy.data.node_groups.new(_POINTS, "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")

    def math(operation: str, *inputs: object) -> bpy.types.NodeSocket:
        return node(tree, "ShaderNodeMath", dict(enumerate(inputs)), operation=operation)[0]

    mesh = node(tree, "NodeGroupInput")[0]
    count = node(tree, "GeometryNodeAttributeDomainSize", {"Geometry": mesh})["Point Count"]
    excess = math("DIVIDE", count, VIEWPORT_POINTS)
    thinning = math("MAXIMUM", math("MULTIPLY", excess, node(tree, "GeometryNodeIsViewport")[0]), 1)
    position = node(tree, "GeometryNodeInputPosition")[0]
    chance = node(tree, "ShaderNodeTexWhiteNoise", {"Vector": position})["Value"]
    radius = node(tree, "GeometryNodeInputNamedAttribute", {"Name": "radius"})["Attribute"]
    inputs = {
        "Mesh": mesh,
        "Selection": math("LESS_THAN", math("MULTIPLY", chance, thinning), 1.0001),
        "Radius": math("MULTIPLY", radius, math("SQRT", thinning)),
    }
    points = node(tree, "GeometryNodeMeshToPoints", inputs)[0]
    inputs = {"Geometry": points, "Material": attribute_material(glowing=True)}
    node(tree, "NodeGroupOutput", {0: node(tree, "GeometryNodeSetMaterial", inputs)[0]})
    return tree
