"""A small U-Net on the early stages of MobileNetV4."""

import logging

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import InputError

ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"
_SKIP_WIDTHS = (96, 64, 32, 32)  # The encoder's channels at strides 16, 8, 4 and 2.
_DECODER_WIDTHS = (64, 48, 24, 12)


class UNet(nn.Module):
    """Maps (n, 3, h, w) RGB from 0 to 1 to (n, channels, h, w) logits."""

    def __init__(self, channels: int, pretrained: bool) -> None:
        super().__init__()
        self.stages = _encoder_stages(pretrained)
        inputs = (128, *_DECODER_WIDTHS[:-1])
        self.lifts = nn.ModuleList(map(_convolution, inputs, _DECODER_WIDTHS))
        self.skips = nn.ModuleList(map(_convolution, _SKIP_WIDTHS, _DECODER_WIDTHS))
        self.mixes = nn.ModuleList(_convolution(width, width, 3) for width in _DECODER_WIDTHS)
        self.head = nn.Conv2d(_DECODER_WIDTHS[-1], 4 * channels, 3, padding=1)

    def forward(self, image: Tensor) -> Tensor:
        x, features = (image - 0.45) / 0.225, []
        for stage in self.stages:
            x = stage(x)
            features.append(x)
        for lift, skip, mix, feature in zip(
            self.lifts, self.skips, self.mixes, features[-2::-1], strict=True
        ):
            x = mix(functional.interpolate(lift(x), scale_factor=2.0) + skip(feature))
        # The last doubling is a rearrangement: a convolution at full size would cost the most.
        return functional.pixel_shuffle(self.head(x), 2)


def _convolution(inputs: int, outputs: int, size: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _encoder_stages(pretrained: bool) -> nn.ModuleList:
    logging.getLogger("timm").setLevel(logging.ERROR)
    try:
        encoder = timm.create_model(ENCODER, pretrained=pretrained)
    except Exception as error:  # The hub's client raises many kinds of error.
        raise InputError(
            f"the pretrained encoder {ENCODER} could not be fetched from huggingface.co; "
            "start with --init instead"
        ) from error
    part = encoder.get_submodule
    stem = torch.nn.Sequential(part("conv_stem"), part("bn1"))
    deepest = torch.nn.Sequential(part("blocks.3.0"), part("blocks.3.1"))
    return nn.ModuleList([stem, part("blocks.0"), part("blocks.1"), part("blocks.2"), deepest])
