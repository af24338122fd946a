"""The section model: which points of a slab are a rolled profile, and roughly which profile."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ...geometry.section_masks import section_mask
from ...geometry.sections import turn
from ...geometry.slabs import TURNED, WINDOW, class_profile, draw_points, to_pixels
from ..model import STRIDE, Model
from .channels import PIXEL, decode_size, to_working_scale
from .detection import find_profiles
from .faces import Faces
from .profiles import in_every_turn, nearest_in_size

_LEAST_PIXELS = 60


@dataclass(frozen=True)
class Proposal:
    """One profile that the model sees.

    mask: (s, s) bool, with pixels of `PIXEL` and the origin in the middle.
    middle, size: (2,) metres along the image's x and y.
    """

    mask: np.ndarray
    middle: np.ndarray
    size: np.ndarray
    turned: bool
    confidence: float

    def covers(self, xy: np.ndarray, margin: int = 0) -> np.ndarray:
        """Return which of (n, 2) points lie on the mask, grown by `margin` pixels."""
        side = len(self.mask)
        grown = cv2.dilate(self.mask.astype(np.uint8), np.ones((2 * margin + 1,) * 2, np.uint8))
        at = (to_pixels(xy, side, side * PIXEL) + 1).clip(0, side + 1).astype(int)
        return np.pad(grown, 1)[at[:, 1], at[:, 0]] > 0

    def choose(self, choices: Sequence[Faces], count: int) -> list[Faces]:
        """Return the choices that lie the proposed way and are nearest to the proposed size."""
        lying = [faces for faces in choices if faces.quarters % 2 == self.turned]
        return nearest_in_size(self.size, lying or choices, count)


@dataclass(frozen=True)
class Detection:
    """A profile in a section image: its class name, and its (h, w) bool mask."""

    name: str
    mask: np.ndarray
    confidence: float


class SectionModel(Model):
    def __init__(self, path: Path | None = None) -> None:
        super().__init__("steel", path)

    def propose(self, image: np.ndarray) -> list[Proposal]:
        """Return the profiles in a square image at the working scale."""
        member, turned, *codes = self.run(image[None])[0][0]
        inside = member > 0.5
        # A web that was not seen may come out faint, and must still join its flanges.
        count, pieces = cv2.connectedComponents(
            cv2.dilate((member > 0.2).astype(np.uint8), np.ones((3, 3), np.uint8))
        )
        proposals = []
        for piece in range(1, count):
            mask = inside & (pieces == piece)
            rows, columns = np.nonzero(mask)
            if len(rows) >= _LEAST_PIXELS:
                is_turned = bool(turned[mask].mean() > 0.5)
                depth, width = decode_size(np.array([np.median(code[mask]) for code in codes]))
                box = np.array([columns.min() + columns.max(), rows.min() + rows.max()]) + 1
                middle = (box - len(mask)) / 2 * (PIXEL, -PIXEL)
                size = np.array([depth, width] if is_turned else [width, depth])
                proposals.append(
                    Proposal(mask, middle, size, is_turned, float(member[mask].mean()))
                )
        return proposals

    def propose_central(self, xy: np.ndarray, half: float) -> Proposal | None:
        """Return the profile nearest the origin, among (n, 2) points within `half` of it."""
        side = STRIDE * int(np.ceil(2 * half / PIXEL / STRIDE))
        proposals = self.propose(draw_points(xy, side, side * PIXEL))
        return min(proposals, key=lambda p: np.linalg.norm(p.middle) / p.size.max(), default=None)

    def detect(
        self, image: np.ndarray, classes: Sequence[str], fit: bool = True
    ) -> list[Detection]:
        """Return the profiles of `classes` in an image of `WINDOW`, as the datasets have them.

        fit: whether outlines fitted to the lit pixels settle the class and the mask.
        """
        side, small = len(image), to_working_scale(image, WINDOW)
        sections = dict.fromkeys(class_profile(name)[0] for name in classes)
        choices = in_every_turn([section for section in sections if section])
        if not fit:
            return [
                Detection(
                    _class_name(proposal.choose(choices, 1)[0]),
                    cv2.resize(proposal.mask.astype(np.float32), (side, side)) > 0.5,
                    proposal.confidence,
                )
                for proposal in self.propose(small)
            ]
        rows, columns = np.nonzero(image[..., 0] > 127)
        xy = (np.column_stack([columns, rows]) + 0.5 - side / 2) * (WINDOW / side, -WINDOW / side)
        member = self.run(small[None])[0][0, 0]
        return [
            Detection(
                _class_name(found.faces),
                section_mask(turn(found.faces.ring, found.pose[2, 0]) + found.pose[:2, 0], side),
                confidence,
            )
            for found, confidence in find_profiles(xy, member, choices)
        ]


def _class_name(faces: Faces) -> str:
    return faces.section.name + TURNED * (faces.quarters % 2)
