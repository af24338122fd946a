"""Placing cameras so that one pixel covers a given length on the surface (the GSD)."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from .camera import UP, Camera, Lens, look_along
from .cloud import Cloud, spread_sample

BOX_SIDES = ("front", "back", "left", "right", "top")
VIEWS = (*BOX_SIDES, "sides", "scanner", "levelled")
LENSES = ("orthographic", "pinhole")
MAX_PIXELS = 120_000_000
_MARGIN_PX = 16
_WIDEST_TANGENT = np.tan(np.radians(60))  # From a scanner; beyond it pixels are mostly stretch.


def place_cameras(cloud: Cloud, gsd: float, view: str, lens: str | None) -> dict[str, Camera]:
    """Return cameras by name for a cloud in metres, with `gsd` in metres.

    view: a side of the upright bounding box, its four "sides", or each scanner position, looking
        at the centroid directly ("scanner") or horizontally ("levelled").
    lens: by default a pinhole at a scanner, and orthographic otherwise.
    """
    if view not in VIEWS:
        raise InputError(f'--view must be one of {", ".join(VIEWS)}, not "{view}"')
    from_scanner = view in ("scanner", "levelled")
    chosen = lens or ("pinhole" if from_scanner else "orthographic")
    if chosen != "pinhole" and chosen != "orthographic":
        raise InputError(f'--lens must be {" or ".join(LENSES)}, not "{lens}"')
    if from_scanner:
        return _scanner_cameras(cloud, gsd, view, chosen)
    x, y = box_axes(cloud)
    forward = {"front": y, "back": -y, "left": x, "right": -x, "top": -UP}
    return {
        name: facing(
            cloud.points, look_along(forward[name], y if name == "top" else UP), gsd, chosen
        )
        for name in (BOX_SIDES[:4] if view == "sides" else [view])
    }


def box_axes(cloud: Cloud) -> tuple[np.ndarray, np.ndarray]:
    """Return the horizontal axes of the upright box: along the front, and away from it.

    The front is the face with the most upright surface, so a bed does not turn the box. It is on
    the scanner's side if that is known, and otherwise the side nearer to -y.
    """
    sample = spread_sample(cloud.points, 30_000)
    centre = np.median(sample, axis=0)
    x, y, z = (sample - centre).T
    floor, top = np.quantile(z, [0.02, 0.98])
    raised = z >= floor + 0.1 * (top - floor)
    plan = np.array([x[raised], y[raised]])
    step = max(np.quantile(np.hypot(*plan), 0.9) / 40, 1e-9)

    def sharpness(angle: float) -> float:
        across = np.array([np.cos(angle), np.sin(angle)]) @ plan
        return float(np.square(np.unique(np.floor(across / step), return_counts=True)[1]).sum())

    angle = max(np.radians(np.arange(0, 180, 2)), key=sharpness)
    away = np.array([np.cos(angle), np.sin(angle)])
    for _ in range(3):  # Between the angles tried: fit a line to the face's own points.
        across = away @ plan
        level = np.floor(across / step)
        values, counts = np.unique(level, return_counts=True)
        face = plan[:, np.abs(level - values[counts.argmax()]) <= 3]
        if face.shape[1] > 2:
            away = np.linalg.eigh(np.cov(face))[1][:, 0]
    viewer = cloud.stations[0, :2] - centre[:2] if len(cloud.stations) else np.array([-1e-3, -1])
    away = np.append(away * (-1 if away @ viewer > 0 else 1), 0)
    return np.cross(away, UP), away


def facing(points: np.ndarray, rotation: np.ndarray, gsd: float, lens: Lens) -> Camera:
    """Return a camera that frames all (n, 3) points, with `gsd` at the nearest of them."""
    origin = points[0]
    spans = [
        (local.min(axis=1), local.max(axis=1))
        for start in range(0, len(points), 1 << 18)
        for local in [rotation @ (points[start : start + (1 << 18)] - origin).T]
    ]
    low, high = np.min(spans, axis=(0, 1)), np.max(spans, axis=(0, 1))
    distance = 1.5 * max((high - low)[:2].max(), 0.1)
    position = origin + np.append((low + high)[:2] / 2, low[2] - distance) @ rotation
    scale = (distance if lens == "pinhole" else 1) / gsd
    width, height = _image_size((high - low)[:2] / gsd)
    return Camera(
        lens, width, height, position, rotation, scale, far=2 * (distance + high[2] - low[2])
    )


def _scanner_cameras(cloud: Cloud, gsd: float, view: str, lens: Lens) -> dict[str, Camera]:
    if not len(cloud.stations):
        raise InputError(f"has no scanner position for --view {view}; give --scanner X Y Z")
    rows = spread_sample(np.arange(len(cloud)), 200_000)
    cameras = {}
    for number, station in enumerate(cloud.stations):
        own = rows if cloud.station_index is None else rows[cloud.station_index[rows] == number]
        if not len(own):
            continue
        points = cloud.points[own]
        forward = (points.mean(axis=0) - station) * (1, 1, view == "scanner")
        if np.linalg.norm(forward) < 1e-6:
            raise InputError("the scanner stands at the centroid; use a side of the box")
        place = _from_station if lens == "pinhole" else _along_sight
        cameras[f"{view}-{number + 1}"] = place(points, station, look_along(forward), gsd)
    return cameras


def _along_sight(points: np.ndarray, _: np.ndarray, rotation: np.ndarray, gsd: float) -> Camera:
    return facing(points, rotation, gsd, "orthographic")


def _from_station(
    points: np.ndarray, station: np.ndarray, rotation: np.ndarray, gsd: float
) -> Camera:
    """Return a pinhole camera with `gsd` at the centroid, shifted to frame the points."""
    local = (points - station) @ rotation.T
    scale = local[:, 2].mean() / gsd
    ahead = local[local[:, 2] > 1e-3]
    tangents = (ahead[:, :2] / ahead[:, 2:]).clip(-_WIDEST_TANGENT, _WIDEST_TANGENT)
    low, high = tangents.min(axis=0) * scale, tangents.max(axis=0) * scale
    right, down = (-(low + high) / 2).tolist()
    return Camera("pinhole", *_image_size(high - low), station, rotation, scale, (right, down))


def _image_size(extent: Sequence[float] | np.ndarray) -> tuple[int, int]:
    width, height = (int(np.ceil(side)) + 2 * _MARGIN_PX for side in extent)
    check_size(width, height)
    return width, height


def check_size(width: int, height: int) -> None:
    """Refuse a view that would not fit in memory."""
    if width * height > MAX_PIXELS or max(width, height) > 65_000:
        raise InputError(
            f"a view would be {width:,} × {height:,} px, over the limit of {MAX_PIXELS:,} px; "
            "give a larger --gsd, or --units if the cloud is not in metres"
        )
