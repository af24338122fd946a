"""From filaments to the figures of a result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...formats.results import Json
from .defects import Defect
from .heights import Filament, Status

FIGURES = ("{}", "{}_low", "{}_high", "inscribed_{}")  # Of "height" or "width".
_PROFILE_STEP = 6  # Samples of a filament for each row of its profile.
_PICTURE_PIXELS = 2_000_000


@dataclass(frozen=True)
class Picture:
    """An (h, w, 3) uint8 image and its (h, w) uint16 filament ids."""

    image: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray, labels: np.ndarray, share: float = 1) -> "Picture":
        """Return the pair no larger than a report shows it, or than a `share` of that."""
        zoom = min((share * _PICTURE_PIXELS / labels.size) ** 0.5, 1)
        size = [max(round(side * zoom), 1) for side in labels.shape[::-1]]
        return cls(
            cv2.resize(image, size, interpolation=cv2.INTER_AREA),
            cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT),
        )


@dataclass(frozen=True)
class ViewFindings:
    """What one photo or face shows. ids: each filament's layer, 0 if disowned; None for 1, 2, …"""

    filaments: list[Filament]
    defects: list[Defect]
    picture: Picture
    ids: np.ndarray | None = None

    def numbered(self, ids: np.ndarray) -> "ViewFindings":
        labels = np.append(0, ids).astype(np.uint16)[self.picture.labels]
        return replace(self, picture=Picture(self.picture.image, labels), ids=ids)

    def layers(self) -> Iterator[tuple[int, Filament]]:
        return ((n, f) for i, f in enumerate(self.filaments) if (n := self._id(i)))

    def layer_defects(self) -> Iterator[tuple[int, Defect]]:
        return ((n, defect) for defect in self.defects if (n := self._id(defect.filament)))

    def _id(self, index: int) -> int:
        return index + 1 if self.ids is None else int(self.ids[index])


@dataclass(frozen=True)
class Profile:
    """A filament's heights in one view, in millimetres, or in pixels for a photo without a scale.

    position: (n, 2) pixels or (n, 3) in the cloud's own coordinates. The others are (n,).
    """

    filament: int
    view: int
    position: np.ndarray
    along: np.ndarray
    height: np.ndarray
    inscribed: np.ndarray


@dataclass(frozen=True)
class Summary:
    """The records of an input's layers and defects, lowest first, and what lies behind them."""

    filaments: list[Json]
    defects: list[Json]
    close_ups: list[np.ndarray]
    pictures: list[Picture]
    profiles: list[Profile]


def summarise(views: Sequence[ViewFindings], quantity: str, unit: float | None) -> Summary:
    """quantity: "height" or "width". unit: metres in a cloud's own unit, or None for a photo."""
    layers: dict[int, list[Filament]] = {}
    profiles, located = [], []
    for index, view in enumerate(views, 1):
        for number, filament in view.layers():
            layers.setdefault(number, []).append(filament)
            if filament.status == Status.MEASURED:
                profiles.append(_profile(number, index, filament, unit))
        located += [(number, index, defect) for number, defect in view.layer_defects()]
    located.sort(key=lambda entry: (entry[2].kind != "break", entry[0]))
    broken = {number for number, _, defect in located if defect.kind == "break"}
    return Summary(
        [
            {"id": n} | _layer(layers[n], quantity, unit) | {"broken": n in broken}
            for n in sorted(layers)
        ],
        [_defect(number, view, defect, unit) for number, view, defect in located],
        [defect.picture for _, _, defect in located],
        [view.picture for view in views],
        profiles,
    )


def _profile(number: int, view: int, filament: Filament, unit: float | None) -> Profile:
    factor = np.nan_to_num(filament.to_mm, nan=1)
    along = filament.along * np.median(factor)
    columns = (
        filament.centre / (unit or 1),
        along,
        filament.height * factor,
        filament.inscribed * factor,
    )
    position, along, height, inscribed = (column[::_PROFILE_STEP].copy() for column in columns)
    return Profile(number, view, position, along, height, inscribed)


def _layer(parts: list[Filament], quantity: str, unit: float | None) -> Json:
    parts = sorted(parts, key=lambda part: -len(part.along))
    statuses = [part.status for part in parts]
    status = next((s for s in (Status.NOZZLE, Status.MEASURED) if s in statuses), statuses[0])
    height, inscribed, to_mm = np.hstack([[p.height, p.inscribed, p.to_mm] for p in parts])
    known = np.isfinite(height) & (status == Status.MEASURED)
    record: Json = {"status": status.value}
    for suffix, factor in {"mm": to_mm[known], "px": 1.0}.items():
        values = [np.nan] * len(FIGURES)
        if known.any():
            spread = np.quantile(height[known] * factor, [0.5, 0.05, 0.95])
            values = np.round([*spread, np.median(inscribed[known] * factor)], 3).tolist()
        if suffix == "mm" or unit is None:
            names = (f"{name.format(quantity)}_{suffix}" for name in FIGURES)
            record |= dict(zip(names, values, strict=True))
    middle = parts[0].centre[len(parts[0].centre) // 2]
    return record | {"measured_share": round(known.mean(), 3), "position": _place(middle, unit)}


def _defect(number: int, view: int, defect: Defect, unit: float | None) -> Json:
    extent = {"extent_mm": round(defect.extent_mm, 1)}
    if unit is None:
        extent["extent_px"] = round(float(np.linalg.norm(defect.line[-1] - defect.line[0])), 1)
    return {
        "kind": defect.kind,
        "filament": number,
        "position": _place(defect.position, unit),
        **extent,
        "ends": _place(defect.line[[0, -1]], unit),
        "view": view,
    }


def _place(position: np.ndarray, unit: float | None) -> np.ndarray:
    return position.round(1) if unit is None else (position / unit).round(5)
