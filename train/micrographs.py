"""Training the model of paste, aggregate, air and height."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import InputError
from ..formats.class_masks import read_classes
from ..formats.datasets import SampleFiles
from ..formats.micrographs import find_heights, read_heights, read_micrograph
from ..geometry.phases import CLASSES, PHASES, merge_into_paste, phases_in
from ..infer.micrographs.scale import harmless_shrink, shrink_image
from ..infer.model import ModelCard
from .plain_unet import PublishedUNet, SmallUNet
from .tasks import Batch, Task

_CROPS = (64, 64, 96, 128)
_SURVEYED = 60  # Files of each dataset that are read to learn its classes, scale and depth.
_CACHE_BYTES = 2 << 30
_OPTIONAL = ("aggregate", "air")


@dataclass(frozen=True)
class _Example:
    """An image at the working scale.

    shares: (h, w, 4) uint8, how much of each pixel each of `PHASES` takes, out of 255.
    height: (h, w) float32, about -1 on the dataset's deepest floors; or None.
    """

    image: np.ndarray
    shares: np.ndarray
    height: np.ndarray | None


class Training(Task):
    """The network always has all five outputs, so any model can start any other."""

    presets = ("small", "published")
    default_init = "shipped"
    epochs = 20
    least_steps = 60
    patience = 40  # Most is gained as the rate falls, at the end.
    batch_size = 16
    optimiser = "muon"
    weight_decay = 0.05
    mixed_on_cpu = True
    learning_rate = 4e-3
    fine_tuning_rate = 0.6

    def prepare(
        self,
        train: Sequence[SampleFiles],
        preset: str | None,
        wanted: list[str] | None,
        start: ModelCard | None,
    ) -> None:
        self._published = (preset or (start and start.provenance.get("preset"))) == "published"
        if self._published:
            self.learning_rate = 1e-3
        datasets: dict[Path, list[SampleFiles]] = defaultdict(list)
        for files in train:
            datasets[files.root].append(files)
        masks = [[read_classes(files.mask) for files in _spread(own)] for own in datasets.values()]
        self._learnt = _choose_classes([set().union(*map(phases_in, own)) for own in masks], wanted)
        self._shrink = harmless_shrink(
            [merge_into_paste(mask, self._learnt) for own in masks for mask in own]
        )
        self._depths = {root: depth for root, own in datasets.items() if (depth := _depth(own))}
        self._validation_side = 96 if len(train) > 500 else 320
        self.classes = CLASSES
        self.channels = self._learnt + ["height"] * bool(self._depths)
        self.scale = {"shrink": self._shrink}
        self._cache: dict[SampleFiles, _Example] = {}
        self._cached_bytes = 0

    def network(self, pretrained: bool) -> nn.Module:
        return (PublishedUNet if self._published else SmallUNet)(len(PHASES) + 1)

    def batch(self, files: Sequence[SampleFiles], rng: np.random.Generator, augment: bool) -> Batch:
        side = int(rng.choice(_CROPS)) if augment else self._validation_side
        crops = [_crop(self._example(sample), side, rng, augment) for sample in files]
        images, shares, heights = (np.stack(arrays) for arrays in zip(*crops, strict=True))
        columns = [list(PHASES).index(name) for name in self._learnt]
        shares = np.ascontiguousarray(shares.transpose(0, 3, 1, 2)[:, columns])
        return images, [shares * np.float32(1 / 255), heights]

    def loss(self, logits: Sequence[Tensor], targets: Sequence[Tensor]) -> Tensor:
        shares, height = targets
        planes = logits[0].contiguous().split(1, dim=1)
        log_chances = torch.cat(self._class_logits(planes), dim=1).log_softmax(1)
        loss = -(shares * log_chances).sum() / height.numel()
        if "air" in self._learnt:  # Air is a few percent of the pixels, and what is reported.
            air = self._learnt.index("air")
            found, wanted = log_chances[:, air].exp(), shares[:, air]
            loss = loss + (found - wanted).square().sum() / (wanted.sum() + 0.02 * wanted.numel())
        if self._depths:
            errors = functional.smooth_l1_loss(
                planes[-1][:, 0], height.nan_to_num(), reduction="none", beta=0.1
            )
            loss = loss + 2 * (errors * ~height.isnan()).mean()
        return loss

    def activate(self, logits: Sequence[Tensor]) -> tuple[Tensor, ...]:
        planes = [logits[0][:, i : i + 1] for i in range(len(PHASES) + 1)]
        # A softmax, spelt out: on so few classes ONNX Runtime's own takes a third of the time.
        classes = self._class_logits(planes)
        largest = reduce(torch.maximum, classes)
        odds = [(plane - largest).exp() for plane in classes]
        total = reduce(torch.add, odds)
        maps = [plane / total for plane in odds]
        if self._depths:
            maps.append((0.5 + planes[-1] / 4).clamp(0, 1))
        return (torch.cat(maps, dim=1),)

    def _class_logits(self, planes: Sequence[Tensor]) -> list[Tensor]:
        """Return the learnt classes' logits. A class that nobody labelled is a kind of paste."""
        named = dict(zip(PHASES, planes, strict=False))
        for name in _OPTIONAL:
            if name not in self._learnt:
                named["paste"] = torch.maximum(named["paste"], named[name])
        return [named[name] for name in self._learnt]

    def _example(self, files: SampleFiles) -> _Example:
        if example := self._cache.get(files):
            return example
        image = read_micrograph(files.image)
        labels = merge_into_paste(read_classes(files.mask, image.shape), self._learnt)
        shares = [(labels == value) * np.uint8(255) for value in PHASES.values()]
        height = None
        if files.root in self._depths and (path := find_heights(files)):
            height = read_heights(path, image.shape) / np.float32(self._depths[files.root])
            height = shrink_image(height.clip(-2, 2), self._shrink)
        example = _Example(
            shrink_image(np.ascontiguousarray(image), self._shrink),
            np.dstack([shrink_image(share, self._shrink) for share in shares]),
            height,
        )
        if self._cached_bytes < _CACHE_BYTES:
            self._cache[files] = example
            self._cached_bytes += sum(a.nbytes for a in vars(example).values() if a is not None)
        return example


def _spread(samples: list[SampleFiles]) -> list[SampleFiles]:
    return samples[:: len(samples) // _SURVEYED + 1]


def _choose_classes(labelled: list[set[str]], wanted: list[str] | None) -> list[str]:
    """Return the classes that every dataset labels, since elsewhere they would count as paste."""
    common = [name for name in _OPTIONAL if all(name in found for found in labelled)]
    chosen = [name for name in wanted or common if name != "paste"]
    if not chosen or not set(chosen) <= set(common):
        if wanted and common:
            raise InputError(f"--classes must be among those of the masks: {', '.join(common)}")
        raise InputError("the masks of every dataset must mark aggregate (1) or air (2)")
    outside = any("outside" in found for found in labelled)
    return ["paste", *(name for name in _OPTIONAL if name in chosen), *["outside"] * outside]


def _depth(dataset: list[SampleFiles]) -> float:
    """Return the depth of a dataset's deep voids in its own unit, or 0 without height labels."""
    paths = map(find_heights, _spread([files for files in dataset if find_heights(files)]))
    depths = [np.nanquantile(np.abs(read_heights(path)), 0.999) for path in paths if path]
    depths = [depth for depth in depths if depth > 0]
    return float(np.quantile(depths, 0.9)) if depths else 0.0


def _crop(
    example: _Example, side: int, rng: np.random.Generator, augment: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a flipped and turned square of the image, its shares and its height (NaN if none)."""
    turn, zoom = rng.integers(4) * np.pi / 2, 1.0
    if augment and rng.random() < 0.3:  # The others keep their pixels, as inspection does.
        turn, zoom = rng.uniform(0, 2 * np.pi), rng.uniform(0.85, 1.4)
    cos, sin = np.cos(turn) / zoom, np.sin(turn) / zoom
    linear = np.array([[cos, -sin], [sin, cos]]) * (rng.choice([-1, 1]), 1)
    size = np.array(example.image.shape[1::-1])
    margin = np.minimum(side, size) // 2
    # Little is learnt far outside the specimen, so four tries are made to land on it.
    centres = rng.integers(size, size=(4, 2)).clip(margin, np.maximum(size - margin, 1))
    x, y = np.minimum(centres, size - 1).T
    centre = centres[example.shares[y, x, -1].argmin()]
    warp = np.column_stack([linear, centre - 0.5 - linear @ np.full(2, (side - 1) / 2)])

    def cut(array: np.ndarray) -> np.ndarray:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(array, warp, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)

    image = _jitter(cut(example.image), rng) if augment else cut(example.image)
    if example.height is None:
        return image, cut(example.shares), np.full((side, side), np.nan, np.float32)
    return image, cut(example.shares), cut(example.height) * np.float32(zoom)


def _jitter(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Vary exposure, gamma and white balance, but only so far: hue tells dyed paste from rock."""
    tones = np.linspace(0, 1, 256)[:, None] ** rng.lognormal(0, 0.08)
    gains = rng.lognormal(0, 0.1) * rng.lognormal(0, 0.03 * rng.integers(2), 3)
    return cv2.LUT(image, np.rint(255 * tones * gains).clip(0, 255).astype(np.uint8)[:, None])
