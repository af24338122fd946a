"""Running a YOLO segmentation model, with nothing but ONNX Runtime.

Its outputs are `prototypes` (n, 32, h / 4, w / 4) and `detections` (n, 4 + classes + 32, anchors):
each anchor's box as middle and size in pixels, its class scores, and its weights of the prototypes.
Long strips that touch have nearly the same boxes once they tilt, so masks decide everything here:
which detections repeat each other, and which pieces in neighbouring windows are one thing.
"""

from itertools import combinations, product

import cv2
import numpy as np

from ..errors import InputError
from .instances import Instances, agreeing, usual_height, zoomed
from .model import STRIDE, Model
from .tiling import window_starts

PADDING = 114  # The grey round an image that does not fill the window, as in Ultralytics.
THINNEST_PX = 12.0  # Filaments are enlarged to this, in training too: prototypes are coarse.
LEAST_SCORE = 0.25
_CANDIDATES = 400
_SAME = 0.5  # Share of a mask that, if others cover it, makes it a repetition.
_MOST_ZOOM = 3.0
_MOST_PIXELS = 64_000_000


def instances(
    model: Model,
    image: np.ndarray,
    zoom: float | None = None,
    least_score: float = LEAST_SCORE,
    shape: tuple[int, ...] | None = None,
) -> Instances:
    """Return the instances in an (h, w, 3) uint8 image.

    zoom: the model's pixels for each of the image's. By default the image is fitted into one
        window or, for filaments, enlarged until the layers show.
    shape: the rows and columns to draw the ids in, if not the image's.
    """
    shape = shape or image.shape
    fitted = model.card.scale["window_px"] / max(image.shape[:2])
    if zoom is None and model.card.task == "filaments":
        whole = _tiled(model, zoomed(image, fitted), least_score)
        zoom = _zoom_for_layers(model, image, fitted, whole)
        if zoom == fitted and fitted >= 1:
            return whole.resized(shape)
    return _tiled(model, zoomed(image, zoom or fitted), least_score, shape)


def _zoom_for_layers(model: Model, image: np.ndarray, fitted: float, whole: Instances) -> float:
    """Double the zoom until a few windows show layers that are high enough, and take the best."""
    most = min(_MOST_ZOOM, (3 * _MOST_PIXELS / image.size) ** 0.5)
    zoom, found, best = fitted, [whole], (0.0, fitted)
    while True:
        heights = np.array([usual_height(each.ids) for each in found])
        support = float(np.mean([np.append(0, each.scores**2)[each.ids].mean() for each in found]))
        clear = bool((heights >= THINNEST_PX).sum() > (heights < THINNEST_PX).sum())
        best = max(best, (support * (1 if clear else 0.5), zoom), key=lambda pair: pair[0])
        if (clear and support > 0.15) or 2 * zoom > most:
            return best[1]
        zoom *= 2
        side = max(int(model.card.scale["window_px"] / zoom), 1)
        corners = list(product(*(window_starts(length, side, 0) for length in image.shape[:2])))
        crops = [image[y : y + side, x : x + side] for y, x in corners]
        crops.sort(key=lambda crop: np.abs(np.diff(crop[:, ::8, 1].astype(int), axis=0)).sum())
        found = [_window(model, zoomed(crop, zoom), LEAST_SCORE) for crop in crops[-4:]]


def _tiled(
    model: Model, image: np.ndarray, least_score: float, shape: tuple[int, ...] | None = None
) -> Instances:
    """Return the instances of an image at the model's scale, resampled to `shape`."""
    side, shape = int(model.card.scale["window_px"]), shape or image.shape
    if max(image.shape[:2]) <= side:
        return _window(model, image, least_score, shape)
    corners = list(product(*(window_starts(n, side, side // 4) for n in image.shape[:2])))
    found = [_window(model, image[y : y + side, x : x + side], least_score) for y, x in corners]
    return merge_windows(found, corners, image.shape).resized(shape)


def _window(
    model: Model, image: np.ndarray, least_score: float, shape: tuple[int, ...] | None = None
) -> Instances:
    """Return the instances of one window, drawn at the size `shape`."""
    height, width = image.shape[:2]
    shape = (shape or image.shape)[:2]
    padding = [(0, -height % STRIDE), (0, -width % STRIDE), (0, 0)]
    padded = np.pad(image, padding, constant_values=PADDING)
    prototypes, detections = (output[0] for output in model.run(padded[None]))
    boxes, chances, weights = np.split(detections.T, [4, len(detections) - len(prototypes)], axis=1)
    scores = chances.max(axis=1)
    order = np.argsort(-scores, kind="stable")[: min((scores >= least_score).sum(), _CANDIDATES)]
    boxes = np.stack([boxes[order, :2] + sign * boxes[order, 2:] / 2 for sign in (-1, 1)], axis=1)
    logits = np.tensordot(weights[order], prototypes, 1)
    cell = len(padded) / prototypes.shape[1]
    kept = distinct_masks(_inside(boxes / cell, logits.shape[1:]) & (logits > 0))

    stretch = np.array(shape[::-1]) / (width, height)
    ids, surest = np.zeros(shape, np.uint16), np.zeros(shape, np.float32)
    for number, index in enumerate(kept, 1):
        low, high = np.ceil(boxes[index] * stretch - 0.5).clip(0, shape[::-1]).astype(int)
        if (high > low).all():
            area, step = np.s_[low[1] : high[1], low[0] : high[0]], 1 / (cell * stretch)
            warp = np.column_stack([np.diag(step), (low + 0.5) * step - 0.5])
            flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (high - low).tolist()
            fine = cv2.warpAffine(logits[index], warp, size, None, flags, cv2.BORDER_REPLICATE)
            fine = np.tanh(fine) * scores[order[index]]
            ids[area][fine > surest[area]] = number
            np.maximum(surest[area], fine, out=surest[area])
    return Instances.of(ids, scores[order[kept]], chances[order[kept]].argmax(axis=1))


def _inside(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return (n, h, w) bool: the cells that (n, 2, 2) boxes of lowest and highest x, y touch."""
    x, y = (
        (cells + 1 > boxes[:, 0, axis, None]) & (cells < boxes[:, 1, axis, None])
        for axis, cells in enumerate(map(np.arange, shape[::-1]))
    )
    return y[:, :, None] & x[:, None]


def distinct_masks(masks: np.ndarray) -> np.ndarray:
    """Return which of (n, h, w) bool masks, best first, are not mostly covered by better ones."""
    taken, kept = np.zeros(masks.shape[1:], bool), []
    for index, mask in enumerate(masks):
        if np.count_nonzero(mask & taken) < _SAME * np.count_nonzero(mask):
            kept.append(index)
            taken |= mask
    return np.array(kept, int)


def merge_windows(
    found: list[Instances], corners: list[tuple[int, ...]], shape: tuple[int, ...]
) -> Instances:
    """Join the instances of equally large windows that agree where the windows overlap.

    corners: each window's first row and column in an image of `shape`.
    """
    from scipy.sparse import coo_array, csgraph

    first = np.cumsum([0, *(len(each.scores) for each in found)])
    size, links = np.array(found[0].ids.shape), [np.empty((0, 2), int)]
    for one, other in combinations(range(len(found)), 2):
        shift = np.subtract(corners[other], corners[one])
        if (np.abs(shift) < size).all():
            pairs = agreeing(_shared(found[one], shift), _shared(found[other], -shift))
            alike = found[one].classes[pairs[:, 0]] == found[other].classes[pairs[:, 1]]
            links.append(pairs[alike] + first[[one, other]])
    pairs = np.concatenate(links).T
    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(first[-1],) * 2)
    count, group = csgraph.connected_components(graph, directed=False)
    if count > np.iinfo(np.uint16).max:
        raise InputError("has more than 65,535 instances; cut it into parts")

    # Each pixel is taken from the window in whose middle it lies, where the model saw the most.
    ids, depth = np.zeros(shape[:2], np.uint16), np.zeros(shape[:2], np.int32)
    inward = np.outer(*(np.minimum(np.arange(n) + 1, n - np.arange(n)) for n in size))
    for each, start, (y, x) in zip(found, first, corners, strict=False):
        area = np.s_[y : y + size[0], x : x + size[1]]
        table = np.append(0, group[start : start + len(each.scores)] + 1)
        np.copyto(ids[area], table[each.ids], "unsafe", inward > depth[area])
        np.maximum(depth[area], inward, out=depth[area], casting="unsafe")
    scores = np.bincount(group, np.concatenate([each.scores for each in found])) / np.bincount(
        group
    )
    classes = np.zeros(count, int)
    classes[group] = np.concatenate([each.classes for each in found])
    return Instances.of(ids, scores, classes)


def _shared(found: Instances, shift: np.ndarray) -> np.ndarray:
    """Return the ids that a window also covers which lies (2,) rows and columns further on."""
    return found.ids[tuple(slice(n, None) if n >= 0 else slice(n) for n in shift)]
