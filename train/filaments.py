"""Training the body-and-seam U-Net."""

from collections.abc import Sequence

import cv2
import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from ..errors import InputError
from ..formats.datasets import SampleFiles
from ..formats.images import read_mask, read_photo
from .augment import jitter_colours
from .tasks import Batch, Task
from .unet import UNet

PITCH_PX = 24.0
_CROPS = (
    (64, 96),
    (96, 96),
    (96, 128),
    (128, 128),
    (128, 160),
    (160, 128),
    (160, 192),
)  # Rows and columns.
_SEAM_SIGMA_PX = 1.1


class Training(Task):
    """A seam is the upper or lower edge of a filament, whatever lies beyond it."""

    channels = ["body", "seam", "nozzle"]
    scale = {"pitch_px": PITCH_PX}

    def network(self, pretrained: bool) -> nn.Module:
        return UNet(len(self.channels), pretrained)

    def batch(self, files: Sequence[SampleFiles], rng: np.random.Generator, augment: bool) -> Batch:
        size = _CROPS[rng.integers(len(_CROPS))]
        examples = [_example(sample, size, rng, augment) for sample in files]
        images, targets, weights = (np.stack(arrays) for arrays in zip(*examples, strict=True))
        return images, [targets, weights]

    def loss(self, logits: Sequence[Tensor], targets: Sequence[Tensor]) -> Tensor:
        wanted, weight = targets
        errors = functional.binary_cross_entropy_with_logits(
            logits[0], wanted, weight, reduction="none"
        ).mean(dim=(0, 2, 3))
        # Seams are thin, so their overlap counts on top of the mean over pixels.
        found, seam = logits[0][:, 1].sigmoid() * weight[:, 1], wanted[:, 1] * weight[:, 1]
        overlap = (2 * (found * seam).sum() + 1) / (found.square().sum() + seam.square().sum() + 1)
        return errors[0] + 3 * errors[1] + errors[2] + 0.5 * (1 - overlap)


def _example(
    files: SampleFiles, size: tuple[int, int], rng: np.random.Generator, augment: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a crop (h, w, 3) near the working pitch, and its targets and weights (3, h, w)."""
    image, mask = read_photo(files.image), read_mask(files.beside("masks"))
    if mask.shape != image.shape[:2]:
        raise InputError(f"{files.beside('masks')}: is not the size of its image")
    knows_nozzle = files.beside("nozzles").exists()
    nozzle = read_mask(files.beside("nozzles")) if knows_nozzle else np.zeros_like(mask)
    warp = _random_crop(mask, size, rng, augment)

    # Labels are warped at twice the size, so that seams keep positions between pixels.
    fine = 2 * size[1], 2 * size[0]
    labels = np.dstack([mask, np.minimum(nozzle, 1), np.ones_like(mask)])
    ids, nozzle, inside = cv2.split(_warp(labels, 2 * warp, fine, cv2.INTER_NEAREST))
    edges = np.zeros(ids.shape, np.float32)
    edges[1:] = (ids[1:] != ids[:-1]) & (inside[1:] > 0) & (inside[:-1] > 0)
    edges[:-1] += edges[1:].copy()
    sigma = 2 * _SEAM_SIGMA_PX
    seam = cv2.GaussianBlur(edges, (0, 0), 1.0, sigmaY=sigma) * (sigma * (np.pi / 2) ** 0.5)
    planes = [ids > 0, np.minimum(seam, 1), nozzle, inside]
    *targets, weight = (cv2.resize(p.astype(np.float32), size[::-1]) for p in planes)

    image = _resample(image, warp, size)
    weights = np.stack([weight, weight, weight * knows_nozzle])
    return jitter_colours(image, rng) if augment else image, np.stack(targets), weights


def _random_crop(
    mask: np.ndarray, size: tuple[int, int], rng: np.random.Generator, augment: bool
) -> np.ndarray:
    """Return the (2, 3) map from image to crop, in coordinates where pixel i spans i to i + 1."""
    # The search for the pitch shows the model all scales, so a few examples are far off.
    spread = rng.choice([0.3, 0.7], p=[0.75, 0.25]) if augment else 0.0
    working = PITCH_PX / _pitch(mask)
    filling = min(0.7 * max(size) / max(mask.shape), 2 * working)  # Or most of the crop is padding.
    zoom = min(max(working * rng.lognormal(0.1 * augment, spread), filling), rng.uniform(1.1, 1.8))
    turn = rng.normal(0, rng.choice([0.0, 0.03, 0.15])) if augment else 0.0
    stretch = np.array([rng.choice([-1, 1]) * rng.lognormal(0, 0.15) if augment else 1, 1])
    if augment and mask.all() and rng.random() < 0.2:  # Seen from above, light comes from any side.
        stretch[1] = -1
    linear = (
        np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * stretch * zoom
    )
    source, crop = np.array(mask.shape[::-1]), np.array(size[::-1])
    slack = np.abs(source - crop / np.abs(stretch * zoom)) / 2
    centre = source / 2 + slack * rng.uniform(-1, 1, 2)
    return np.column_stack([linear, crop / 2 - linear @ centre])


def _pitch(mask: np.ndarray) -> float:
    """Return the median height in pixels of the filaments in a few columns."""
    columns = np.pad(mask[:, 4::16].T, [(0, 0), (1, 1)]).ravel()
    starts = np.flatnonzero(columns[1:] != columns[:-1]) + 1
    lengths = np.diff(starts)[columns[starts[:-1]] > 0]
    return float(np.median(np.repeat(lengths, lengths))) if len(lengths) else PITCH_PX


def _resample(image: np.ndarray, warp: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    zoom = np.linalg.norm(warp[:, 1])
    if zoom < 0.9:  # Average first, as inspection does; warping alone would alias.
        before = np.array(image.shape[1::-1])
        after = np.ceil(before * zoom).astype(int)
        image = cv2.resize(image, tuple(after), interpolation=cv2.INTER_AREA)
        warp = warp * np.append(before / after, 1)
    return _warp(image, warp, (size[1], size[0]), cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)


def _warp(
    image: np.ndarray,
    warp: np.ndarray,
    size: tuple[int, int],
    interpolation: int,
    border: int = cv2.BORDER_CONSTANT,
) -> np.ndarray:
    centred = np.column_stack([warp[:, :2], warp @ (0.5, 0.5, 1) - 0.5])  # OpenCV counts centres.
    return cv2.warpAffine(image, centred, size, flags=interpolation, borderMode=border)
