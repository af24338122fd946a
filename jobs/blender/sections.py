"""Slabs at the scene's section planes."""

from pathlib import Path

import cv2
import numpy as np

from ... import progress
from ...errors import InputError
from ...formats.datasets import Sample, SampleFiles, write_manifest, write_sample
from ...formats.images import write_image
from ...formats.output import staged_folder
from ...formats.results import Json
from ...geometry.members import Member
from ...geometry.sections import SERIES
from ...geometry.slabs import MARGIN, WINDOW, class_names, draw_slab, to_pixels
from ...report.dataset import write_overview
from .pictures import for_panel
from .scans import Source, corrected, cropped, open_source
from .steel import design_of

_FRACTIONS = (0.2, 0.35, 0.5, 0.65, 0.8)  # Where to cut members when there are no planes.
_DESIGN_COLOUR = (255, 150, 40)


class _Slabs:
    """A scan's points in the model's coordinates, and the model's members by GUID."""

    def __init__(self, source: Source, design: Json, scan_to_model: np.ndarray) -> None:
        self.cloud = open_source(source)
        self.rows = cropped(self.cloud, source)
        self.points = self.cloud.points[self.rows] @ scan_to_model[:3, :3].T + scan_to_model[:3, 3]
        self.members = {member.guid: member for member in design_of(**design).members}
        self._near: dict[str, np.ndarray] = {}

    def near(self, guid: str) -> tuple[Member, np.ndarray]:
        """Return a member, and the rows of `points` that its slabs can show."""
        if guid not in self.members:
            raise InputError("the model's file has changed since it was imported; import it again")
        member = self.members[guid]
        if guid not in self._near:
            self._near = {guid: np.flatnonzero(member.distance(self.points) < WINDOW)}
        return member, self._near[guid]

    def draw(self, guid: str, fraction: float) -> np.ndarray:
        member, rows = self.near(guid)
        return draw_slab(member, self.points[rows], fraction)

    def name(self, guid: str, number: int) -> str:
        member = self.members[guid]
        words = f"{member.mark or member.name}-{member.section.name}-{number:04d}"
        return "".join(letter if letter.isalnum() else "-" for letter in words)


def preview(source: Source, design: Json, scan_to_model: np.ndarray, section: Json) -> Json:
    """Return one slab's picture, over the outline of the design."""
    slabs = _Slabs(source, design, scan_to_model)
    points, designed = slabs.draw(**section), slabs.members[section["guid"]].section
    picture, size = np.zeros_like(points), len(points)
    rings = [to_pixels(ring, size).astype(np.int32) for ring in designed.rings]
    cv2.polylines(picture, rings, True, _DESIGN_COLOUR, 1, cv2.LINE_AA)
    picture = np.maximum(picture, cv2.dilate(points, np.ones((2, 2), np.uint8)))
    margin = int(max(size / 2 * (1 - 1.6 * designed.size.max() / WINDOW), 0))
    return for_panel(picture, picture[margin : size - margin, margin : size - margin])


def write(
    source: Source, design: Json, scan_to_model: np.ndarray, sections: list[Json], output: Path
) -> None:
    """Write the slabs as images in the dataset layout."""
    slabs = _Slabs(source, design, scan_to_model)
    with staged_folder(output, [source["path"]]) as folder:
        for number, section in enumerate(progress.track(sections, "Cutting", len(sections))):
            place = Path("train", f"{slabs.name(section['guid'], number)}.png")
            write_image(SampleFiles(folder, place).image, slabs.draw(**section))
        write_manifest(folder, "steel", [], {"synthetic": False, "source": source["path"].name})


def write_labelled(
    source: Source,
    design: Json,
    scan_to_model: np.ndarray,
    sections: list[Json],
    members: dict[str, tuple[int, str]],
    labels: Json,
    output: Path,
) -> int:
    """Write slabs with a mask round the points that have the member's label; return how many.

    members: each one's label and class, such as "HEA200R", by GUID.
    """
    slabs = _Slabs(source, design, scan_to_model)
    ids = corrected(slabs.cloud.points, **labels)[slabs.rows]
    usual, every = class_names(), class_names(list(SERIES))
    members = {guid: found for guid, found in members.items() if found[1] in every}
    # The generator's classes where they suffice, so that the sets can be mixed.
    classes = usual if all(name in usual for _, name in members.values()) else every
    sections = sections or [{"guid": guid, "fraction": f} for guid in members for f in _FRACTIONS]
    sections, count = [section for section in sections if section["guid"] in members], 0
    with staged_folder(output, [source["path"]]) as folder:
        for section in progress.track(sections, "Cutting", len(sections)):
            (label, name), (member, rows) = members[section["guid"]], slabs.near(section["guid"])
            own = draw_slab(member, slabs.points[rows[ids[rows] == label]], section["fraction"])
            if own.any():
                sample = Sample(slabs.draw(**section), _mask(own[..., 0]), [classes.index(name)])
                write_sample(folder, "train", slabs.name(member.guid, count), sample)
                count += 1
        if not count:
            raise InputError("no section has labelled points of a profile from the table")
        provenance = {"synthetic": False, "source": source["path"].name}
        write_manifest(folder, "steel", classes, provenance)
        write_overview(folder)
    return count


def _mask(dots: np.ndarray) -> np.ndarray:
    """Return (h, w) uint16: 1 within the margin of the dots, and in the small gaps between them."""
    reach = round(MARGIN * len(dots) / WINDOW)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    return (cv2.erode(cv2.dilate(dots, disc, iterations=3), disc, iterations=2) > 0).astype(
        np.uint16
    )
