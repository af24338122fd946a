"""`asbuilt micrographs`."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from .. import progress
from ..errors import InputError
from ..formats.class_masks import find_mask, read_classes
from ..formats.images import write_image
from ..formats.micrographs import MICROGRAPH_SUFFIXES, read_micrograph, stated_um_per_px
from ..formats.output import staged_folder, unique_stems
from ..formats.results import Json, plain, write_result
from ..geometry.phases import AIR, phases_in
from ..infer.micrographs.figures import Conditions, air_void_figures, count_section
from ..infer.micrographs.segmentation import segment
from ..infer.micrographs.traverse import void_areas
from ..infer.model import Model
from ..report.micrographs import Section, prepare_section, write_micrograph_report
from ..report.planes import reduced
from .inputs import Paths, list_files

_SCALES_UM = (0.1, 1000.0)
_MOST_HOLES = 8
_MOST_PASTE = 50.0  # Percent.
_COARSE_UM = 30.0  # Beyond this, much of the entrained air is in voids of a pixel or two.


def micrographs(
    images: Paths,
    output: Path | str,
    *,
    model: Path | str | None = None,
    masks: Path | str | None = None,
    um_per_px: float | None = None,
    paste_percent: float | None = None,
) -> Json:
    """Measure air, paste and aggregate in sections of concrete. Returns result.json's contents.

    images: files, or folders of them.
    model: a file from `train`. Either this or `masks` is needed.
    masks: a folder with a PNG of classes for each image's stem, or an unpacked export of CVAT.
    um_per_px: the scale. Without it only percentages are given.
    paste_percent: the paste's share of the volume, from the mix. It replaces the measured one.
    """
    _check_options(model, masks, um_per_px, paste_percent)
    paths = list_files(images, MICROGRAPH_SUFFIXES)
    network = None if model is None else Model("micrographs", Path(model))
    sources = [network] * len(paths) if network else _masks_of(paths, Path(masks or ""))
    has_air = not network or "air" in network.card.channels
    conditions = Conditions(um_per_px, paste_percent, has_air, one_model=network is not None)
    read = [*paths, *(s.path if isinstance(s, Model) else s for s in sources)]
    with staged_folder(Path(output), read) as folder, ThreadPoolExecutor(1) as writer:
        sections, counts = [], []
        named = zip(paths, unique_stems(paths), sources, strict=True)
        for path, stem, source in progress.track(named, "Inspecting", len(paths)):
            labels, picture, height = _classify(path, source)
            writing = writer.submit(_write_maps, folder, stem, labels, height)
            counts.append(count_section(labels, um_per_px))
            figures = air_void_figures(counts[-1:], conditions)
            notes = _notes(figures, conditions, stated_um_per_px(path))
            head = {"file": path.name, "path": path.resolve()} | writing.result()
            record = head | figures | {"notes": notes}
            sections.append(prepare_section(plain(record), picture, labels, height, len(paths)))
            del labels, height  # Before the next scan is read.
        body = _body(sections, air_void_figures(counts, conditions), network, um_per_px)
        settings = {"masks": masks, "um_per_px": um_per_px, "paste_percent": paste_percent}
        result = write_result(folder, "micrographs", network and network.describe(), settings, body)
        write_micrograph_report(folder, result, sections)
    return result


def _check_options(
    model: object, masks: object, um_per_px: float | None, paste_percent: float | None
) -> None:
    if model is None and masks is None:
        raise InputError(
            "give --model or --masks: surfaces differ too much between labs for a shipped model. "
            "To make one, start with: asbuilt rank IMAGE... --task micrographs -o DIR"
        )
    if model is not None and masks is not None:
        raise InputError("give --model or --masks, not both")
    if um_per_px is not None and not _SCALES_UM[0] <= um_per_px <= _SCALES_UM[1]:
        raise InputError(
            f"--um-per-px is in micrometres, from {_SCALES_UM[0]:g} to {_SCALES_UM[1]:g}, "
            f"not {um_per_px:g}"
        )
    if paste_percent is not None and not 1 < paste_percent <= 100:
        raise InputError(f"--paste-percent is above 1 and at most 100, not {paste_percent:g}")


def _masks_of(paths: list[Path], folder: Path) -> list[Path]:
    owners: dict[Path, Path] = {}
    masks = [find_mask(folder, path.stem) for path in paths]
    for path, mask in zip(paths, masks, strict=True):
        if not owners.setdefault(mask, path).samefile(path):
            raise InputError(f"{mask}: would be the mask of both {owners[mask]} and {path}")
    return masks


def _classify(path: Path, source: Model | Path) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return an image's classes, a small copy of it, and its height map if there is one."""
    image = read_micrograph(path)
    picture, shape = reduced(image), image.shape
    if isinstance(source, Model):
        found = segment(source, image)
        return found.labels, picture, found.height
    del image
    labels = read_classes(source, shape)
    if _marks_voids_in_white(labels):
        raise InputError(
            f"{source}: is white on black; 255 means outside the specimen, and air is 2"
        )
    return labels, picture, None


def _marks_voids_in_white(labels: np.ndarray) -> bool:
    """Such a mask would otherwise pass for concrete without air, and with many holes in it."""
    if phases_in(labels) != {"paste", "outside"}:
        return False
    return len(void_areas(labels & AIR)) > _MOST_HOLES


def _write_maps(folder: Path, stem: str, labels: np.ndarray, height: np.ndarray | None) -> Json:
    """Write an image's maps, and return what its record says of them."""
    write_image(folder / "labels" / f"{stem}.png", labels)
    if height is not None:
        write_image(folder / "heights" / f"{stem}.png", height)
    heights = None if height is None else f"heights/{stem}.png"
    return {"size": labels.shape[::-1], "labels": f"labels/{stem}.png", "heights": heights}


def _notes(figures: Json, conditions: Conditions, stated: float | None) -> list[str]:
    """Return why figures are missing, or need a second look."""
    if not figures["specimen_px"]:
        return ["All of the image is outside the specimen."]
    notes, scale = [], conditions.um_per_px
    if not conditions.has_air:
        notes.append("The model has no air class, so there are no air-void figures.")
    elif not figures["air_percent"]:
        notes.append("No air is marked.")
    elif figures["paste_percent"] is None:
        notes.append("No aggregate is marked: paste and spacing factor need --paste-percent.")
    elif figures["paste_source"] == "measured" and figures["paste_percent"] > _MOST_PASTE:
        notes.append(
            "This is more paste than concrete has. If sand is in it, the spacing factor is too "
            "high: give the mix's paste with --paste-percent."
        )
    if scale is None:
        hint = f" The file states {stated:.4g} µm a pixel." if stated else ""
        notes.append(f"Without --um-per-px there are only percentages.{hint}")
    elif stated and abs(stated / scale - 1) > 0.02:
        notes.append(f"The file states {stated:.4g} µm a pixel; {scale:g} was given and is used.")
    return notes


def _body(
    sections: list[Section], pooled: Json, model: Model | None, um_per_px: float | None
) -> Json:
    notes = []
    if model and _only_simulated(model.card.provenance):
        notes.append("The model has seen only simulated sections. Train it on yours first.")
    working = (um_per_px or 0) * (model.card.scale["shrink"] if model else 1)
    if working > _COARSE_UM:
        notes.append(
            f"The classes have a pixel of {working:.3g} µm, so voids under about {2 * working:.0f} "
            "µm are missed. That lowers the specific surface and raises the spacing factor."
        )
    return {"notes": notes, "pooled": pooled, "inputs": [section.record for section in sections]}


def _only_simulated(provenance: Json) -> bool:
    simulated = all(dataset.get("synthetic") for dataset in provenance.get("datasets", [{}]))
    return simulated and (not provenance.get("init") or _only_simulated(provenance["init"]))
