"""Meshes and their attributes, to and from arrays in bulk."""

import bpy
import numpy as np

# Each attribute type's field, array type and number of components.
_LAYOUTS = {
    "BOOLEAN": ("value", np.bool_, 1),
    "INT": ("value", np.int32, 1),
    "FLOAT": ("value", np.float32, 1),
    "FLOAT_VECTOR": ("vector", np.float32, 3),
    "FLOAT_COLOR": ("color", np.float32, 4),
}


def fill(
    mesh: bpy.types.Mesh,
    vertices: np.ndarray,
    faces: np.ndarray | None = None,
    smooth: bool = False,
) -> bpy.types.Mesh:
    """Replace a mesh's geometry by (n, 3) vertices and (m, k) faces; k = 2 makes bare edges."""
    mesh.clear_geometry()
    mesh.vertices.add(len(vertices))
    write(mesh, "position", vertices)
    if faces is not None and faces.shape[1] == 2:
        mesh.edges.add(len(faces))
        mesh.edges.foreach_set("vertices", faces.astype(np.int32).ravel())
    elif faces is not None:
        mesh.loops.add(faces.size)
        mesh.polygons.add(len(faces))
        write(mesh, ".corner_vert", faces.ravel(), "CORNER")
        starts = np.arange(0, faces.size, faces.shape[1], dtype=np.int32)
        mesh.polygons.foreach_set("loop_start", starts)
        if not smooth:
            mesh.shade_flat()
    mesh.update(calc_edges=faces is not None and faces.shape[1] > 2)
    for name in (".select_vert", ".select_edge", ".select_poly"):  # New elements come selected.
        if name in mesh.attributes:
            mesh.attributes.remove(mesh.attributes[name])
    return mesh


def write(mesh: bpy.types.Mesh, name: str, values: np.ndarray, domain: str = "POINT") -> None:
    """Set an attribute from (n,) booleans, integers or floats, (n, 3) vectors or (n, 4) colours."""
    if values.ndim == 2:
        kind = {3: "FLOAT_VECTOR", 4: "FLOAT_COLOR"}[values.shape[1]]
    else:
        kind = {"b": "BOOLEAN", "f": "FLOAT"}.get(values.dtype.kind, "INT")
    attribute = mesh.attributes.get(name)
    if attribute and (attribute.data_type, attribute.domain) != (kind, domain):
        mesh.attributes.remove(attribute)
        attribute = None
    attribute = attribute or mesh.attributes.new(name, kind, domain)
    field, dtype, _ = _LAYOUTS[kind]
    attribute.data.foreach_set(field, np.ascontiguousarray(values, dtype).ravel())


def read(mesh: bpy.types.Mesh, name: str) -> np.ndarray:
    """Return an attribute in the form that `write` takes."""
    attribute = mesh.attributes[name]
    field, dtype, width = _LAYOUTS[attribute.data_type]
    values = np.empty(len(attribute.data) * width, dtype)
    attribute.data.foreach_get(field, values)
    return values if width == 1 else values.reshape(-1, width)


def triangles(mesh: bpy.types.Mesh) -> tuple[np.ndarray, np.ndarray]:
    """Return the (m, 3) vertex rows of a mesh's triangles, and the (m,) face of each."""
    corners = np.empty(len(mesh.loop_triangles) * 3, np.int32)
    mesh.loop_triangles.foreach_get("vertices", corners)
    faces = np.empty(len(mesh.loop_triangles), np.int32)
    mesh.loop_triangle_polygons.foreach_get("value", faces)
    return corners.reshape(-1, 3), faces


def positions(mesh: bpy.types.Mesh) -> np.ndarray:
    """Return the (n, 3) float32 vertices."""
    return read(mesh, "position")


def face_centres(mesh: bpy.types.Mesh) -> np.ndarray:
    """Return the (m, 3) float32 centres of the faces."""
    centres = np.empty(len(mesh.polygons) * 3, np.float32)
    mesh.polygons.foreach_get("center", centres)
    return centres.reshape(-1, 3)


def select(mesh: bpy.types.Mesh, chosen: np.ndarray, faces: bool) -> None:
    """Select just the vertices, or the faces, that an (n,) mask picks."""
    if faces:
        write(mesh, ".select_poly", chosen, "FACE")
        inside = chosen.repeat(face_sizes(mesh))
        edges, chosen = np.zeros(len(mesh.edges), bool), np.zeros(len(mesh.vertices), bool)
        edges[read(mesh, ".corner_edge")[inside]] = True
        chosen[read(mesh, ".corner_vert")[inside]] = True
        write(mesh, ".select_edge", edges, "EDGE")
    write(mesh, ".select_vert", chosen)


def face_sizes(mesh: bpy.types.Mesh) -> np.ndarray:
    """Return the (m,) number of corners of each face."""
    starts = np.empty(len(mesh.polygons), np.int32)
    mesh.polygons.foreach_get("loop_start", starts)
    return np.diff(starts, append=len(mesh.loops))


def edges(mesh: bpy.types.Mesh) -> np.ndarray:
    """Return the (m, 2) vertex rows of a mesh's edges."""
    ends = np.empty(len(mesh.edges) * 2, np.int32)
    mesh.edges.foreach_get("vertices", ends)
    return ends.reshape(-1, 2)
