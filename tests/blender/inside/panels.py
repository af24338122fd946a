"""Every panel's `draw`, on a layout that refuses what Blender's would. No window is needed."""

import bpy
import numpy as np
from helpers import active, import_wall, of_kind, ops, ours, select, settings

ICONS = bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items


class Button:
    def __init__(self, operator):
        vars(self)["known"] = getattr(ops, operator.split(".")[1]).get_rna_type().properties

    def __setattr__(self, name, value):
        assert name in self.known, name


class Layout:
    """Checks the names that it is given, and notes operators and properties in `drawn`."""

    enabled = True

    def __init__(self, drawn):
        self.drawn = drawn

    def __getattr__(self, function):
        parameters = bpy.types.UILayout.bl_rna.functions[function].parameters

        def call(*given, **named):
            assert set(named) <= set(parameters.keys()) and named.get("icon", "NONE") in ICONS
            if function.startswith("operator"):
                self.drawn.add(given[0])
                return Button(given[0]) if given[0].startswith("asbuilt.") else None
            if function.startswith("prop"):
                assert given[1] in given[0].bl_rna.properties, given[1]
                self.drawn.add(given[1])
            return (self, self) if function == "panel" else Layout(self.drawn)

        return call


def draw_all(drawn):
    area = next(area for area in bpy.context.screen.areas if area.type == "VIEW_3D")
    region = next(region for region in area.regions if region.type == "UI")
    names = [name for name in dir(bpy.types) if name.startswith(("ASBUILT_PT", "ASBUILT_MT"))]
    with bpy.context.temp_override(area=area, region=region):
        for panel in (getattr(bpy.types, name) for name in names):
            if not hasattr(panel, "poll") or panel.poll(bpy.context):
                panel.draw(type("Panel", (), {"layout": Layout(drawn)}), bpy.context)


def check_panels_draw_and_reach_every_operator_and_setting(inputs, folder):
    drawn = set()
    draw_all(drawn)
    for add in (ops.add_wall, ops.add_profile, ops.add_hall):
        add()
        draw_all(drawn)
    scan, _ = import_wall(inputs, shown=1000)
    scan.asbuilt.results = settings().trained = str(folder)
    member = scan.asbuilt.findings.add()
    member.guid, member.verdict = "a", "fail"
    settings().layer_height, settings().print_ifc = 12, "wall.ifc"
    scan.asbuilt.finding, scan.asbuilt.source = 0, "moved.ply"
    scan.asbuilt.simulation.subjects.add().target = of_kind("WALL")[0]
    settings().datasets.add().task = "filaments"
    grid = {"colours": np.zeros((2, 2, 3), np.uint8), "labels": np.zeros((2, 2), np.uint8)}
    fields = {"name": "slab", "relief": np.zeros((2, 2)), "rows": [("a", "b")], "summary": "c"}
    ours("blender_addon.scene.pictures").add_pictures([grid | fields], folder)
    select(scan)
    for name in ("task", "dataset", "renderer", "view", "photo_scale"):
        for item in settings().bl_rna.properties[name].enum_items:
            setattr(settings(), name, item.identifier)
            draw_all(drawn)
        settings().property_unset(name)
    assert active() == scan

    elsewhere = {"cancel", "enlarge", "install_engine"}  # With a job, a preview or no engine.
    assert not {f"asbuilt.{name}" for name in set(dir(ops)) - elsewhere} - drawn
    kept = {"rna_type", "name", "cloud", "model", "picture", "datasets", "trained"}
    assert not set(settings().bl_rna.properties.keys()) - kept - drawn
