"""Drawing clouds in colour. Blender's solid shading can only draw points in one grey."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import bpy
import gpu

from ..scene import meshes, objects, painting, viewport
from ..scene.looks import DISPLAY, VIEWPORT_POINTS
from ..scene.objects import Object

# Each point is moved towards the eye, to lie in front of the modifier's grey one.
_VERTEX = """
void main() {
    vec4 seen = model_view * vec4(position, 1.0);
    seen.xyz += lift * (lens.w == 0.0 ? normalize(-seen.xyz) : vec3(0.0, 0.0, 1.0));
    gl_Position = vec4(lens.x * seen.x + skew.x * seen.z + skew.z,
                       lens.y * seen.y + skew.y * seen.z + skew.w,
                       lens.z * seen.z + depth_offset, lens.w == 0.0 ? -seen.z : 1.0);
    gl_PointSize = clamp(size / gl_Position.w, 2.0, 32.0);
    shade = colour;
}
"""


@dataclass(frozen=True)
class _Drawing:
    key: tuple[Any, ...]
    batch: Any
    count: int
    selected: int


_drawings: dict[int, _Drawing] = {}
_handles: list[Any] = []


def register() -> None:
    if not bpy.app.background:
        _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))
    for handlers in (bpy.app.handlers.undo_post, bpy.app.handlers.redo_post):
        handlers.append(_catch_up)


def unregister() -> None:
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
    for handlers in (bpy.app.handlers.undo_post, bpy.app.handlers.redo_post):
        handlers.remove(_catch_up)
    _drawings.clear()


@bpy.app.handlers.persistent
def _catch_up(*_: Any) -> None:
    """Selecting and undoing in Edit Mode change neither the mesh nor our revision."""
    for cloud in objects.of_kind("CLOUD"):
        if cloud.mode == "EDIT":
            cloud.update_from_editmode()
            _drawings.pop(cloud.session_uid, None)
    viewport.redraw()


def _draw() -> None:
    context = bpy.context
    clouds = [c for c in objects.of_kind("CLOUD") if painting.domain(c) == "POINT"]
    for gone in _drawings.keys() - {cloud.session_uid for cloud in clouds}:
        del _drawings[gone]
    if context.space_data.shading.type == "RENDERED":
        return
    for cloud in clouds:
        if cloud.visible_get(viewport=context.space_data) and DISPLAY in cloud.data.attributes:
            _draw_cloud(cloud, context.region, context.region_data)


def _draw_cloud(cloud: Object, region: bpy.types.Region, view: bpy.types.RegionView3D) -> None:
    drawing, shader, lens = _drawing(cloud), _shader(), view.window_matrix
    radius = cloud.asbuilt.point_size / 2000 * max(cloud.scale)
    shader.bind()
    shader.uniform_float("model_view", view.view_matrix @ cloud.matrix_world)
    shader.uniform_float("lens", (lens[0][0], lens[1][1], lens[2][2], lens[3][3]))
    shader.uniform_float("skew", (lens[0][2], lens[1][2], lens[0][3], lens[1][3]))
    shader.uniform_float("depth_offset", lens[2][3])
    shader.uniform_float("lift", 2.5 * radius * max(drawing.count / VIEWPORT_POINTS, 1) ** 0.5)
    shader.uniform_float("size", radius * lens[0][0] * region.width)
    gpu.state.program_point_size_set(True)
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(True)
    drawing.batch.draw(shader)
    gpu.state.program_point_size_set(False)
    gpu.state.depth_test_set("NONE")
    gpu.state.depth_mask_set(False)


def _drawing(cloud: Object) -> _Drawing:
    vertices = cloud.data.vertices
    key = cloud.asbuilt.revision, cloud.mode, len(vertices), [v.co[:] for v in vertices[:1]]
    known = _drawings.get(cloud.session_uid)
    if known is None or known.key != key:
        mesh = cloud.to_mesh()  # A copy, because Edit Mode hides the attributes of the original.
        layout = gpu.types.GPUVertFormat()
        layout.attr_add(id="position", comp_type="F32", len=3, fetch_mode="FLOAT")
        layout.attr_add(id="colour", comp_type="F32", len=4, fetch_mode="FLOAT")
        count, selected = len(mesh.vertices), cloud.data.total_vert_sel
        buffer = gpu.types.GPUVertBuf(layout, count)
        if count:
            buffer.attr_fill("position", meshes.positions(mesh))
            colours = meshes.read(mesh, DISPLAY)
            if cloud.mode == "EDIT" and ".select_vert" in mesh.attributes:
                colours[meshes.read(mesh, ".select_vert")] = 1  # Our dots hide Blender's own.
            buffer.attr_fill("colour", colours)
        cloud.to_mesh_clear()
        known = _Drawing(key, gpu.types.GPUBatch(type="POINTS", buf=buffer), count, selected)
        _drawings[cloud.session_uid] = known
    elif known.selected != cloud.data.total_vert_sel and not bpy.app.timers.is_registered(
        _catch_up
    ):
        bpy.app.timers.register(_catch_up)  # Data cannot be changed while it is drawn.
    return known


@cache
def _shader() -> Any:
    between = gpu.types.GPUStageInterfaceInfo("asbuilt_points")
    between.flat("VEC4", "shade")
    info = gpu.types.GPUShaderCreateInfo()
    # The projection is passed in parts, to stay within the 128 bytes that every GPU allows.
    info.push_constant("MAT4", "model_view")
    for name in ("lens", "skew"):
        info.push_constant("VEC4", name)
    for name in ("depth_offset", "lift", "size"):
        info.push_constant("FLOAT", name)
    info.vertex_in(0, "VEC3", "position")
    info.vertex_in(1, "VEC4", "colour")
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "fragment")
    info.vertex_source(_VERTEX)
    info.fragment_source("void main() { fragment = shade; }")
    return gpu.shader.create_from_info(info)
