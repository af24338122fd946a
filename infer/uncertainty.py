"""How unsure a model is of an image, and which images are nearly the same."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

_THUMBNAIL_PX = 128
_SAME = 0.35  # The agreement of two thumbnails' detail from which they show the same thing.
_COMPARED = 200  # Nobody labels further down a ranking.


def _best_two(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first, second = chances[0], np.zeros_like(chances[0])
    for plane in chances[1:]:
        first, second = np.maximum(first, plane), np.maximum(second, np.minimum(first, plane))
    return first, second


def _least(chances: np.ndarray) -> np.ndarray:
    return (1 - chances.max(axis=0)) * (len(chances) / (len(chances) - 1))


def _margin(chances: np.ndarray) -> np.ndarray:
    first, second = _best_two(chances)
    return 1 - (first - second)


def _ratio(chances: np.ndarray) -> np.ndarray:
    first, second = _best_two(chances)
    return second / first


def _entropy(chances: np.ndarray) -> np.ndarray:
    return (chances * np.log(np.maximum(chances, 1e-12))).sum(axis=0) / -np.log(len(chances))


# Each maps (classes, h, w) probabilities to (h, w): 0 when one class is sure, 1 when all are even.
Strategy = Callable[[np.ndarray], np.ndarray]
STRATEGIES: dict[str, Strategy] = {
    "least": _least,
    "margin": _margin,
    "ratio": _ratio,
    "entropy": _entropy,
}


def fingerprint(picture: np.ndarray) -> np.ndarray:
    """Return the spectrum of an (h, w, 3) uint8 picture's detail, whatever its size and exposure.

    Only the detail's sign counts, or the bright outline that all cores share would make them alike.
    """
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    small = cv2.resize(grey, (_THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_AREA)
    detail = cv2.GaussianBlur(small, (0, 0), 1) - cv2.GaussianBlur(small, (0, 0), 2.5)
    signs = np.tanh(detail / (0.01 * small.mean() + 1e-3))
    spectrum = np.fft.rfft2(signs - signs.mean())
    near = _THUMBNAIL_PX // 4  # Finer detail changes with a shift by part of a pixel.
    spectrum = np.vstack([spectrum[:near], spectrum[-near:]])[:, : near + 1]
    # Whitening keeps what tells two images apart, and drops the stripes that all walls have.
    return (spectrum / (np.abs(spectrum) + 1e-3)).astype(np.complex64)


def find_repeats(
    fingerprints: Sequence[np.ndarray], known: Sequence[np.ndarray] = ()
) -> list[int | None]:
    """Return for each image the earlier one that it nearly repeats, shifted or not.

    The indices count through `known`, which come first, and then `fingerprints`.
    """
    everything, originals = [*known, *fingerprints], list(range(len(known)))
    repeats: list[int | None] = []
    for index, own in enumerate(fingerprints, len(known)):
        alike = [float(np.fft.irfft2(everything[i] * own.conj()).max()) for i in originals]
        repeats.append(originals[int(np.argmax(alike))] if max(alike, default=0) > _SAME else None)
        if repeats[-1] is None and len(originals) < len(known) + _COMPARED:
            originals.append(index)
    return repeats
