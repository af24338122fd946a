"""Import, export and relinking."""

from pathlib import Path

import bpy

from ...errors import InputError
from ...geometry.cloud import METRES_PER_UNIT
from ..engine.process import Job
from ..scene import folders, objects, results, scans, steelwork, viewport
from .base import Action, ChoosesFile, Steps, Task

CLOUD_SUFFIXES = (
    ".e57 .las .laz .ply .pcd .pts .ptx .xyz .xyzn .xyzrgb .asc .csv .tsv .txt .obj .stl"
)
IFC_SUFFIXES = ".ifc .ifczip"
_EXPORT_SUFFIXES = (".ply", ".las", ".laz", ".e57", ".csv", ".xyz", ".txt")
_UNITS = [(unit, unit, "") for unit in METRES_PER_UNIT]
_ELSEWHERE = " Its coordinates are far from the rest, so it is shown next to them."
_ONCE = {"HIDDEN", "SKIP_SAVE"}


def _filter(suffixes: str) -> object:
    patterns = ";".join(f"*{suffix}" for suffix in suffixes.split())
    return bpy.props.StringProperty(default=patterns, options={"HIDDEN"})


class SomeFiles(ChoosesFile):
    """Takes one file, or several from the file browser or a drop."""

    filepath: bpy.props.StringProperty(subtype="FILE_PATH", options=_ONCE)
    directory: bpy.props.StringProperty(subtype="DIR_PATH", options=_ONCE)
    files: bpy.props.CollectionProperty(type=bpy.types.OperatorFileListElement, options=_ONCE)

    def paths(self) -> list[Path]:
        names = [str(Path(self.directory, file.name)) for file in self.files if file.name]
        if not names and (not self.filepath or self.filepath.endswith(("/", "\\"))):
            raise InputError("no file was chosen")
        return [path for name in names or [self.filepath] if (path := folders.chosen(name))]


class ImportCloud(SomeFiles, Task):
    """Import a point cloud or a scanned mesh"""

    bl_idname, bl_label = "asbuilt.import_cloud", "Import Scan"
    filter_glob: _filter(CLOUD_SUFFIXES)
    units: bpy.props.EnumProperty(
        name="Unit",
        items=[("auto", "From File", "What the file states, else metres"), *_UNITS],
        options={"SKIP_SAVE"},
    )

    def steps(self) -> Steps:
        message, unit = "", METRES_PER_UNIT.get(self.units)
        for path in self.paths():
            loaded = yield Job("scans.load", path=path, limit=results.display_limit(), unit=unit)
            scan, belongs = scans.add_scan(loaded)
            scans.present(scan, loaded["facing"])
            message = f"Imported {path.name}, {loaded['size']:.3g} m across."
            message += "" if belongs else _ELSEWHERE
        return message


class ImportIfc(SomeFiles, Task):
    """Import the steel members of an IFC model"""

    bl_idname, bl_label = "asbuilt.import_ifc", "Import IFC"
    filter_glob: _filter(IFC_SUFFIXES)

    def steps(self) -> Steps:
        message = ""
        for path in self.paths():
            loaded = yield Job("steel.load", path=path)
            model, belongs = steelwork.add_model(loaded)
            objects.select([objects.current("CLOUD") or model])
            bpy.context.scene.asbuilt.task = "steel"
            viewport.frame(objects.corners(steelwork.members(model)))
            viewport.show_colours()
            viewport.open_sidebar()
            message = f"Imported {len(loaded['members'])} steel members from {path.name}."
            message += "" if belongs else _ELSEWHERE
        return message


class LoadResults(ChoosesFile, Task):
    """Show the results in a folder, such as the command line writes, on the scene"""

    bl_idname, bl_label = "asbuilt.load_results", "Load Results"
    chosen = ("directory",)
    directory: bpy.props.StringProperty(subtype="DIR_PATH", options=_ONCE)

    def steps(self) -> Steps:
        if not (folder := folders.chosen(self.directory)):
            raise InputError("no folder was chosen")
        known = results.known()
        offered = known["face_centres"] is not None
        active = objects.Handle(bpy.context.view_layer.objects.active) if offered else None
        loaded = yield Job("results.load", folder=folder, **known)
        return results.present(results.apply(loaded, [], active and active.get()), loaded)


class ExportCloud(ChoosesFile, Task):
    """Write every point of the scan with its label, in the coordinates of its file"""

    bl_idname, bl_label = "asbuilt.export_cloud", "Export Scan"
    filepath: bpy.props.StringProperty(subtype="FILE_PATH", options=_ONCE)
    filter_glob: _filter(" ".join(_EXPORT_SUFFIXES))
    check_existing: bpy.props.BoolProperty(default=True, options={"HIDDEN"})
    cropped: bpy.props.BoolProperty(name="Only Inside the Crop Box", options={"SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if not (scan := objects.current("CLOUD")):
            return self.execute(context)
        self.filepath = self.filepath or f"{scan.name}-labelled.ply"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def steps(self) -> Steps:
        scan, path = objects.require("CLOUD"), folders.chosen(self.filepath)
        if path is None or path.is_dir():
            raise InputError("the export needs a file name")
        path = path if path.suffix else path.with_suffix(".ply")
        source = scans.source(scan) | ({} if self.cropped else {"crop": None})
        count = yield Job("scans.export", source=source, labels=scans.read_labels(scan), path=path)
        return f"Wrote {count:,} points to {path.name}."


class Relink(SomeFiles, Task):
    """Find the file that was imported, after it has been moved"""

    bl_idname, bl_label = "asbuilt.relink", "Relink"
    kind: bpy.props.EnumProperty(
        items=[("CLOUD", "Scan", ""), ("MODEL", "Model", "")], options=_ONCE
    )
    filter_glob: _filter(f"{CLOUD_SUFFIXES} {IFC_SUFFIXES}")

    def steps(self) -> Steps:
        target, path = objects.require(self.kind), self.paths()[0]
        handle = objects.Handle(target)
        if self.kind == "CLOUD":
            source = {"path": path, "units": None, "fingerprint": target.asbuilt["fingerprint"]}
            yield Job("scans.verify", source=source)
        else:
            guids = [member["guid"] for member in steelwork.members(target)]
            yield Job("steel.verify", path=path, guids=guids)
        handle.get().asbuilt.source = str(path)
        return f"Relinked to {path.name}."


class SetUnit(Action):
    """Say what unit the numbers in the scan's file have"""

    bl_idname, bl_label = "asbuilt.set_unit", "Unit"
    unit: bpy.props.EnumProperty(name="Unit", items=_UNITS)

    def act(self, context: bpy.types.Context) -> None:
        scan = objects.require("CLOUD")
        scans.change_unit(scan, METRES_PER_UNIT[self.unit])
        scans.present(scan)


class OpenPath(Action):
    """Open this in your browser or file manager"""

    bl_idname, bl_label, bl_options = "asbuilt.open_path", "Open", {"INTERNAL"}
    path: bpy.props.StringProperty(options=_ONCE)

    def act(self, context: bpy.types.Context) -> None:
        path = folders.chosen(self.path)
        if path is None or not path.exists():
            raise InputError(f"{path}: is not there; it is written when a job has run")
        if path.is_dir():
            bpy.ops.wm.path_open(filepath=str(path))
        elif path.suffix == ".html":  # A .blend from elsewhere must not start a program.
            bpy.ops.wm.url_open(url=path.as_uri())


CLASSES = (ImportCloud, ImportIfc, LoadResults, ExportCloud, Relink, SetUnit, OpenPath)
