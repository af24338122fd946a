"""Everything that differs between Blender 4.5 and 5."""

import bpy

_FIVE = bpy.app.version >= (5, 0)
DEPTH_PASS = "Depth.Z"
INDEX_PASS = "Object Index.X" if _FIVE else "IndexOB.X"


def node_tree(owner: bpy.types.ID) -> bpy.types.NodeTree:
    """Return the shader nodes of a new material or world."""
    if not _FIVE:
        owner.use_nodes = True
    return owner.node_tree


def use_multilayer_exr(settings: bpy.types.ImageFormatSettings) -> None:
    """Write all passes into one part of an uncompressed 32-bit file."""
    if _FIVE:
        settings.media_type = "MULTI_LAYER_IMAGE"
        settings.use_exr_interleave = True
    settings.file_format = "OPEN_EXR_MULTILAYER"
    settings.color_depth = "32"
    settings.exr_codec = "NONE"


def use_png(settings: bpy.types.ImageFormatSettings) -> None:
    if _FIVE:
        settings.media_type = "IMAGE"
    settings.file_format, settings.color_mode, settings.color_depth = "PNG", "RGB", "8"
