"""The U-Net without a pretrained encoder, as published for micrographs and cut down for CPUs."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

_SMALL_WIDTHS = (32, 48, 64, 96)  # At a half to a sixteenth of the image's size.
_PUBLISHED_WIDTHS = (32, 64, 128, 256, 512, 1024)


class SmallUNet(nn.Module):
    """Maps (n, 3, h, w) RGB from 0 to 1 to (n, channels, h, w) logits, with 0.4 M weights.

    It works on blocks of 2 × 2 pixels, which keeps every pixel at a quarter of the cost.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        first, pairs = _SMALL_WIDTHS[0], list(pairwise(_SMALL_WIDTHS))
        self.stem = nn.Sequential(
            nn.Conv2d(6, first, 4, 2, 1, bias=False),
            nn.BatchNorm2d(first),
            nn.ReLU(inplace=True),
            _layer(first, first),
        )
        self.down = nn.ModuleList(
            nn.Sequential(_layer(fine, coarse, 3, 2), _layer(coarse, coarse, 3))
            for fine, coarse in pairs
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairs)
        self.up = nn.ModuleList(_layer(fine, fine, 3) for fine, _ in pairs)
        self.last = _layer(first, first, 3)
        self.head = nn.Conv2d(first, 4 * channels, 1)

    def forward(self, image: Tensor) -> Tensor:
        levels = [self.stem(torch.cat([2 * image - 1, _contrast(image)], dim=1))]
        for layer in self.down:
            levels.append(layer(levels[-1]))
        x = levels.pop()
        for narrow, layer in zip(reversed(self.narrow), reversed(self.up), strict=True):
            x = layer(levels.pop() + functional.interpolate(narrow(x), scale_factor=2.0))
        return functional.pixel_shuffle(self.head(x + self.last(x)), 2)


class PublishedUNet(nn.Module):
    """The same map with six levels of two convolutions each, and 31 M weights."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        widths = _PUBLISHED_WIDTHS
        self.down = nn.ModuleList(map(_twice, (3, *widths[:-1]), widths))
        self.lift = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, 2) for w in widths[-2::-1])
        self.up = nn.ModuleList(_twice(2 * w, w) for w in widths[-2::-1])
        self.head = nn.Conv2d(widths[0], channels, 1)

    def forward(self, image: Tensor) -> Tensor:
        levels = []
        for layer in self.down:
            levels.append(layer(functional.max_pool2d(levels[-1], 2) if levels else 4 * image - 2))
        x = levels.pop()
        for lift, layer in zip(self.lift, self.up, strict=True):
            x = layer(torch.cat([levels.pop(), lift(x)], dim=1))
        return self.head(x)


def _contrast(image: Tensor) -> Tensor:
    """Return each pixel's difference from its surroundings, in units of their own unevenness.

    Grains in a CT slice or under ink differ from paste by a tenth of what they do when stained.
    """
    detail = image - _local_mean(image)
    return (detail / (_local_mean(detail.abs().mean(1, keepdim=True)) + 0.01)).clamp(-3, 3)


def _local_mean(x: Tensor) -> Tensor:
    coarse = functional.avg_pool2d(functional.avg_pool2d(x, 8), 3, 1, 1, count_include_pad=False)
    return functional.interpolate(coarse, scale_factor=8.0, mode="bilinear")


def _twice(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(_layer(inputs, outputs, 3), _layer(outputs, outputs, 3))


def _layer(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
