"""New labelled sections, mixed from the paste, grains and voids of labelled ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry.phases import AGGREGATE, AIR, OUTSIDE, PASTE
from .packing import roomy_spots

_RIM_PX = 3  # Of paste that goes with a piece, so that its edge looks as the labeller saw it.
_PATCHES = 40  # Tries at covering what was cut out with paste from elsewhere.
_ROUNDS = 3  # Of choosing pieces, since many find no room.
_TRIES = 6
_MOST_PIECES = 4000  # Of each class in a round.


@dataclass(frozen=True)
class Cutting:
    """A labelled image, or a part of one.

    image: (h, w, 3) uint8 RGB.
    labels: (h, w) uint8 classes.
    height: (h, w) float32 above the polished plane, or NaN where it is not known.
    """

    image: np.ndarray
    labels: np.ndarray
    height: np.ndarray

    def __getitem__(self, area: tuple[slice, slice]) -> "Cutting":
        return Cutting(*(array[area] for array in vars(self).values()))

    def turned(self, rng: np.random.Generator) -> "Cutting":
        """Return a view in one of the eight turns and flips, which keep every pixel."""
        quarters, flip = int(rng.integers(4)), rng.choice([-1, 1])
        return Cutting(*(np.rot90(array, quarters)[::flip] for array in vars(self).values()))


@dataclass(frozen=True)
class _Piece:
    """A grain or a void with its rim. All round that is labelled as outside."""

    cutting: Cutting
    area: int
    paste_tone: np.ndarray


class Pools:
    """The backgrounds, grains and voids of some labelled images."""

    def __init__(self, sources: Sequence[Cutting]) -> None:
        self._backgrounds = [s for s in sources if (s.labels == PASTE).any()]
        self._pieces = {
            value: [piece for s in self._backgrounds for piece in _cut_out(s, value)]
            for value in (AGGREGATE, AIR)
        }
        counts = sum(np.bincount(s.labels[::2, ::2].ravel(), minlength=3)[:3] for s in sources)
        self._shares = counts / np.maximum(np.sum(counts), 1)

    def is_empty(self) -> bool:
        return not any(self._pieces.values())

    def mix(self, size: int, rng: np.random.Generator) -> Cutting:
        """Return a `size` px square with about the sources' aggregate, and as much air or more."""
        source = self._backgrounds[rng.integers(len(self._backgrounds))]
        canvas = Cutting(*(array.copy() for array in vars(_crop(source, size, rng)).values()))
        # Some keep their grains, which cannot be packed as densely as they were cast, and
        # some their voids too, since those at the specimen's edge are in no pool.
        removed = (AIR, AGGREGATE)[: rng.integers(3)]
        _cover_with_paste(canvas, np.isin(canvas.labels, removed), source, rng)
        specimen = np.count_nonzero(canvas.labels != OUTSIDE)
        amounts = {AGGREGATE: rng.uniform(0.8, 1.2), AIR: rng.uniform(1, 2.5)}
        for _ in range(_ROUNDS):
            chosen = []
            for value, amount in amounts.items():
                lacking = self._shares[value] * amount * specimen - np.sum(canvas.labels == value)
                chosen += self._choose(value, lacking, specimen / 4, rng)
            _scatter(canvas, chosen, _paste_tone(source), rng)
        return canvas

    def _choose(
        self, value: int, area: float, most: float, rng: np.random.Generator
    ) -> list[_Piece]:
        """Return random pieces that cover `area`, where none counts for more than `most`."""
        if not (pool := self._pieces[value]):
            return []
        picks = rng.integers(len(pool), size=_MOST_PIECES)
        areas = np.minimum([piece.area for piece in pool], most)[picks]
        return [pool[index] for index in picks[areas.cumsum() - areas < area]]


def _cut_out(source: Cutting, value: int) -> list[_Piece]:
    """Return a source's pieces of one class. A void that an edge cuts would not be round."""
    _, ids, stats, _ = cv2.connectedComponentsWithStats((source.labels == value).view(np.uint8))
    tone, pieces = _paste_tone(source), []
    for number, (x, y, width, height, pixels) in enumerate(stats[1:].tolist(), 1):
        area = np.s_[
            max(y - _RIM_PX, 0) : y + height + _RIM_PX, max(x - _RIM_PX, 0) : x + width + _RIM_PX
        ]
        part, own = source[area], ids[area] == number
        near = _grown(own, _RIM_PX)
        framed = own.shape != (height + 2 * _RIM_PX, width + 2 * _RIM_PX)
        if value != AIR or not (framed or (part.labels[near] == OUTSIDE).any()):
            labels = np.where(own | (near & (part.labels == PASTE)), part.labels, np.uint8(OUTSIDE))
            pieces.append(_Piece(Cutting(part.image, labels, part.height), pixels, tone))
    return pieces


def _crop(source: Cutting, size: int, rng: np.random.Generator) -> Cutting:
    """Return a random square, mostly of specimen. A smaller source is mirrored to fill it."""
    source = source.turned(rng)
    slack = np.maximum(np.array(source.labels.shape) - size, 0)
    tries = [source[y : y + size, x : x + size] for y, x in rng.integers(slack + 1, size=(3, 2))]
    crop = min(tries, key=lambda part: np.count_nonzero(part.labels[::8, ::8] == OUTSIDE))
    if crop.labels.shape == (size, size):
        return crop
    lacking = [(0, size - side) for side in crop.labels.shape]
    return Cutting(
        *(np.pad(a, lacking + [(0, 0)] * (a.ndim - 2), "symmetric") for a in vars(crop).values())
    )


def _cover_with_paste(
    canvas: Cutting, holes: np.ndarray, source: Cutting, rng: np.random.Generator
) -> None:
    """Fill holes and their rims with patches of the source's paste."""
    size = len(holes)
    image, height, bare = canvas.image.copy(), canvas.height.copy(), holes.copy()
    todo = holes | (_grown(holes, _RIM_PX) & (canvas.labels == PASTE))
    for _ in range(_PATCHES):
        patch = _crop(source, size, rng)
        clean = np.roll(
            ~_grown(patch.labels != PASTE, 1), shift := rng.integers(size, size=2), (0, 1)
        )
        y, x = np.nonzero(todo & clean)
        there = (y - shift[0]) % size, (x - shift[1]) % size
        image[y, x], height[y, x] = patch.image[there], patch.height[there]
        todo[y, x] = bare[y, x] = False
        if not todo.any():
            break
    if todo.any():  # The few pixels that are left take their neighbours' tones.
        image = cv2.inpaint(image, todo.view(np.uint8), 2, cv2.INPAINT_TELEA)
        height[bare] *= 0
    canvas.image[:], canvas.height[:], canvas.labels[holes] = image, height, PASTE


def _scatter(
    canvas: Cutting, pieces: list[_Piece], paste_tone: np.ndarray, rng: np.random.Generator
) -> None:
    """Place the largest pieces first, each where there seems to be room."""
    spots, listed_for = np.empty(0, int), np.inf
    for piece in sorted(pieces, key=lambda piece: -piece.area):
        if (radius := (piece.area / np.pi) ** 0.5) < 0.8 * listed_for:
            spots, listed_for = roomy_spots(canvas.labels, 0.8 * radius), radius
        if len(spots):
            centres = np.column_stack(np.divmod(rng.choice(spots, _TRIES), len(canvas.labels)))
            _place(canvas, piece.cutting.turned(rng), paste_tone / piece.paste_tone, centres)


def _place(canvas: Cutting, piece: Cutting, gain: np.ndarray, centres: np.ndarray) -> None:
    """Put a piece at the first of (n, 2) rows and columns where it meets only paste, if any."""
    shape = np.array(piece.labels.shape)
    for y, x in (centres - shape // 2).tolist():
        target = canvas[max(y, 0) : y + shape[0], max(x, 0) : x + shape[1]]
        rows, columns = target.labels.shape
        part = piece[max(-y, 0) : max(-y, 0) + rows, max(-x, 0) : max(-x, 0) + columns]
        own = (part.labels != PASTE) & (part.labels != OUTSIDE)
        if target.labels[_grown(own, 1)].any():
            continue
        away = cv2.distanceTransform((~own).view(np.uint8), cv2.DIST_L2, 3)
        free = (part.labels != OUTSIDE) & (target.labels == PASTE)
        cover = (((_RIM_PX + 1 - away) / _RIM_PX).clip(0, 1) * free)[..., None]
        tones = part.image * gain.clip(0.85, 1.15).astype(np.float32)
        target.image[:] = np.rint(target.image + cover * (tones - target.image)).clip(0, 255)
        target.labels[own], target.height[own] = part.labels[own], part.height[own]
        return


def _paste_tone(source: Cutting) -> np.ndarray:
    step = max(min(source.labels.shape) // 200, 1)
    part = source[::step, ::step]
    paste = part.image[part.labels == PASTE]
    return paste.mean(axis=0) + 1 if len(paste) else np.full(3, 128.0)


def _grown(mask: np.ndarray, reach: int) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    return cv2.dilate(np.ascontiguousarray(mask).view(np.uint8), disc).view(bool)
