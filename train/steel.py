"""Training the section model."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import InputError
from ..formats.datasets import SampleFiles
from ..formats.images import read_mask, read_photo
from ..geometry.slabs import WINDOW, class_profile
from ..infer.steel.channels import CHANNELS, PIXEL, encode_size, to_working_scale
from .tasks import Batch, Task

_WIDTHS = (12, 24, 32, 48, 64)  # At a half to a thirty-second of the image's size.
_CROPS = (128, 160, 192, 192)


class Training(Task):
    """Sizes are regressed, not classified, so one model serves the whole table of profiles."""

    channels = CHANNELS
    scale = {"mm_per_px": PIXEL * 1000}
    learning_rate = 5e-3

    def __init__(self, classes: list[str]) -> None:
        super().__init__(classes)
        profiles = [class_profile(name) for name in classes]
        self._codes = np.array(
            [
                (1, turned, *encode_size(section.size[::-1]))
                for section, turned in profiles
                if section
            ],
            np.float32,
        )
        if not classes or len(self._codes) < len(classes):
            raise InputError(
                "a steel dataset's data.yaml must name profiles, such as HEA200 and HEA200R"
            )

    def network(self, pretrained: bool) -> nn.Module:
        return _SectionNet()  # Dots on black have nothing in common with a photo encoder's data.

    def batch(self, files: Sequence[SampleFiles], rng: np.random.Generator, augment: bool) -> Batch:
        side = int(rng.choice(_CROPS)) if augment else round(WINDOW / PIXEL)
        images, targets = zip(*(self._example(sample, side, rng) for sample in files), strict=True)
        return np.stack(images), [np.stack(targets)]

    def loss(self, logits: Sequence[Tensor], targets: Sequence[Tensor]) -> Tensor:
        found, wanted = logits[0], targets[0]
        member, inside = found[:, 0].sigmoid(), wanted[:, 0]
        overlap = (2 * (member * inside).sum((1, 2)) + 5) / ((member + inside).sum((1, 2)) + 5)
        weight = inside / (inside.sum((1, 2), keepdim=True) + 20)  # Small profiles count as much.
        turned = functional.binary_cross_entropy_with_logits(
            found[:, 1], wanted[:, 1], reduction="none"
        )
        sizes = (found[:, 2:].sigmoid() - wanted[:, 2:]).abs().sum(1)
        pixels = functional.binary_cross_entropy_with_logits(found[:, 0], inside)
        return (
            4 * pixels
            + 1
            - overlap.mean()
            + (weight * (0.3 * turned + 4 * sizes)).sum() / len(found)
        )

    def _example(
        self, files: SampleFiles, side: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a flipped and perhaps turned crop (side, side, 3), and targets (4, side, side)."""
        image = to_working_scale(read_photo(files.image), WINDOW)
        mask = read_mask(files.beside("masks"))
        mask = cv2.resize(mask, image.shape[:2], interpolation=cv2.INTER_NEAREST_EXACT)
        try:
            lines = files.beside("labels", ".txt").read_text("utf-8").splitlines()
            codes = np.vstack(
                [np.zeros(4, np.float32), self._codes[[int(n.split()[0]) for n in lines]]]
            )
            codes[mask.max()]
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{files.beside('labels', '.txt')}: needs a class for each instance"
            ) from error
        slack = len(image) - side
        top, left = np.rint(rng.normal(slack / 2, slack / 3, 2)).astype(int).clip(0, slack)
        rows, columns = rng.choice([-1, 1], 2)
        image, mask = (
            a[top : top + side, left : left + side][::rows, ::columns] for a in (image, mask)
        )
        if rng.random() < 0.5:
            image, mask = image.swapaxes(0, 1), mask.T
            codes[1:, 1] = 1 - codes[1:, 1]
        return image, codes.T[:, mask]


class _SectionNet(nn.Module):
    """A small U-Net whose deepest layers see a whole section."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _layer(1, _WIDTHS[0], kernel=5, stride=2)
        self.down = nn.ModuleList(
            nn.Sequential(_layer(fine, coarse, stride=2), _layer(coarse, coarse))
            for fine, coarse in pairwise(_WIDTHS)
        )
        self.narrow = nn.ModuleList(
            nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(_WIDTHS)
        )
        self.up = nn.ModuleList(_layer(width, width) for width in _WIDTHS[:-1])
        self.member = nn.Conv2d(_WIDTHS[0], 4, 3, padding=1)
        self.profile = nn.Conv2d(_WIDTHS[2], len(CHANNELS) - 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        levels = [self.stem(image[:, :1])]
        for layer in self.down:
            levels.append(layer(levels[-1]))
        for level in reversed(range(len(self.up))):
            coarse = functional.interpolate(self.narrow[level](levels[level + 1]), scale_factor=2.0)
            levels[level] = self.up[level](levels[level] + coarse)
        member = functional.pixel_shuffle(self.member(levels[0]), 2) - 3  # Most pixels are empty.
        profile = functional.interpolate(self.profile(levels[2]), scale_factor=8.0)
        return torch.cat([member, profile], dim=1)


def _layer(before: int, after: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(before, after, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))
