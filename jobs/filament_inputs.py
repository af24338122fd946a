"""One photo or cloud of `asbuilt filaments`: from its file to its labels and its record."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..formats.images import IMAGE_SUFFIXES, read_photo, write_image
from ..formats.results import Json, plain
from ..geometry.camera import Camera
from ..infer.filaments.heights import Status
from ..infer.filaments.photos import inspect_photo
from ..infer.filaments.plan import Plan, compare, count_layers
from ..infer.filaments.scale import Scale
from ..infer.filaments.summary import Picture, Summary, ViewFindings, summarise
from ..infer.model import Model
from ..report.filaments import Section, prepare_section
from .inputs import Scan, check_print_size, naming, open_scan

_GSD_IN_SPACINGS = 0.65  # Finer than the points, so that seams can lie between them.
_FINEST_GSD_M = 0.0003
_ON_TOP = (Status.MEASURED, Status.TOP_FACE, Status.NOZZLE)  # The wall does not go on above.
_NOTHING = "No filaments were found."


@dataclass(frozen=True)
class Inspector:
    """The settings that all inputs share. It pickles, so other processes can do the work."""

    model: Path
    model_sha256: str
    folder: Path
    scale: Scale
    quantity: str
    plan: Plan | None
    first_layer: int | None
    units: str | None
    crop: ArrayLike | None
    cameras: Sequence[Json]

    def __call__(self, named: tuple[Path, str]) -> Section:
        """Inspect the file at a path, and write its labels under a stem."""
        path, stem = named
        labels = f"labels/{stem}{'.png' if is_photo(path) else '.ply'}"
        inspect = self._photo if is_photo(path) else self._cloud
        record, summary = inspect(
            path, self.folder / labels, load_model(self.model, self.model_sha256)
        )
        head = {"file": path.name, "path": path.resolve(), "labels": labels}
        return prepare_section(plain(head | record), summary, self.quantity)

    def _photo(self, path: Path, labels: Path, model: Model) -> tuple[Json, Summary]:
        photo = read_photo(path)
        with naming(path):
            found = inspect_photo(model, photo, self.scale, self.quantity == "width")
        write_image(labels, found.labels)
        view = ViewFindings(found.filaments, found.defects, Picture.of(photo, found.labels))
        summary = summarise([view], self.quantity, None)
        factors = np.concatenate([[], *(filament.to_mm for filament in found.filaments)])
        measured = np.median(factors).round(6) if len(factors) else None
        record = {
            "kind": "photo",
            "size": found.labels.shape[::-1],
            "gsd_mm": self.scale.gsd or measured,
            "roll_degrees": round(found.roll, 1),
            "perspective": found.has_perspective,
            "note": None if found.filaments else _NOTHING,
        }
        return record | self._judge(summary, None, False), summary

    def _cloud(self, path: Path, labels: Path, model: Model) -> tuple[Json, Summary]:
        scan = open_scan(path, self.units, self.crop)
        check_print_size(path, scan)
        finest = max(_GSD_IN_SPACINGS * scan.spacing, _FINEST_GSD_M)
        gsd = self.scale.gsd / 1000 if self.scale.gsd else finest
        with naming(path):
            measure = self._from_top if self.quantity == "width" else self._from_side
            record, summary, instance, values = measure(model, scan, gsd)
        from ..formats.clouds import write_labelled_ply

        spread = {name: scan.spread(value, np.nan) for name, value in values.items()}
        write_labelled_ply(labels, scan.source, scan.spread(instance, 0), **spread)
        return {
            "kind": "cloud",
            "points": len(scan.source),
            "unit": scan.source.unit,
            "spacing_mm": round(scan.spacing * 1000, 3),
            "gsd_mm": round(gsd * 1000, 3),
        } | record, summary

    def _from_side(
        self, model: Model, scan: Scan, gsd: float
    ) -> tuple[Json, Summary, np.ndarray, dict[str, np.ndarray]]:
        from ..infer.filaments.scans.inspection import inspect_cloud  # Photos do without scipy.

        cameras = [Camera.from_json(camera) for camera in self.cameras]
        found = inspect_cloud(model, scan.work, scan.spacing, gsd, cameras)
        summary = summarise(found.views, self.quantity, scan.source.unit)
        record = {
            "build_direction": found.up.round(5),
            "bed_found": found.on_bed,
            "labelled_share": round(found.labelled, 3),
            "measured_share": round(found.measured, 3),
            "note": found.note,
        } | self._judge(summary, 1000 * found.levels, found.on_bed, 1000 * found.top)
        values = {"height_mm": found.height_mm.astype(np.float32)}
        if self.plan:
            planned = [np.nan, *(filament["planned_height_mm"] for filament in record["filaments"])]
            values["deviation_mm"] = np.array(planned, np.float32)[found.instance]
            np.subtract(found.height_mm, values["deviation_mm"], out=values["deviation_mm"])
        return record, summary, found.instance, values

    def _from_top(
        self, model: Model, scan: Scan, gsd: float
    ) -> tuple[Json, Summary, np.ndarray, dict[str, np.ndarray]]:
        from ..infer.filaments.scans.from_top import inspect_from_top

        view, instance = inspect_from_top(model, scan.work, scan.spacing, gsd)
        summary = summarise([view], self.quantity, scan.source.unit)
        widths = np.array([np.nan, *(f["width_mm"] for f in summary.filaments)], np.float32)[
            instance
        ]
        record = {
            "labelled_share": round(np.count_nonzero(instance) / len(instance), 3),
            "measured_share": round(np.isfinite(widths).mean(), 3),
            "note": None if view.filaments else _NOTHING,
        }
        return record | self._judge(summary, None, False), summary, instance, {"width_mm": widths}

    def _judge(
        self, summary: Summary, levels: np.ndarray | None, on_bed: bool, top: float = -np.inf
    ) -> Json:
        """levels: (n, 2) mm of each layer's middle and top, in a cloud that ends at `top`."""
        filaments, plan, medians = summary.filaments, None, {}
        for key in (f"{self.quantity}_{unit}" for unit in ("mm", "px")):
            known = [f[key] for f in filaments if np.isfinite(f.get(key, np.nan))]
            medians[f"median_{key}"] = np.median(known).round(3) if known else None
        if self.quantity == "height":
            heights = np.array([filament["height_mm"] for filament in filaments])
            middles, tops = (None, None) if levels is None else levels.T
            layers = count_layers(heights, middles, on_bed, self.first_layer)
            filaments = [f | {"layer": n} for f, n in zip(filaments, layers, strict=True)]
            if self.plan:
                from_bed = on_bed and layers == count_layers(heights, middles, on_bed, None)
                taller = (
                    middles is not None
                    and len(middles)
                    and top > middles[-1] + 1.2 * self.plan.pitch
                )
                ends = bool(filaments) and filaments[-1]["status"] in _ON_TOP and not taller
                rows, plan = compare(self.plan, filaments, tops if from_bed else None, ends)
                filaments = [f | row for f, row in zip(filaments, rows, strict=True)]
        verdict = plan["verdict"] if plan else "pass" if filaments else "undecided"
        verdict = "fail" if any(filament["broken"] for filament in filaments) else verdict
        found = {"plan": plan, "filaments": filaments, "defects": summary.defects}
        return {"verdict": verdict} | medians | found


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


@lru_cache(maxsize=1)
def load_model(path: Path, sha256: str) -> Model:
    """Load a model once in each process. The digest tells a retrained file from the last one."""
    return Model("filaments", path)
