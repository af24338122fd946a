"""A YOLO model in the place of the section U-Net."""

from pathlib import Path

import cv2
import numpy as np

from ...geometry.slabs import WINDOW, class_profile, draw_points
from .. import yolo
from ..model import Model
from .channels import PIXEL
from .section_model import Proposal, SectionModel

_LEAST_SCORE = 0.05  # A score is shared out among similar sizes, which the fit then tells apart.


class YoloSectionModel(SectionModel):
    """Its class gives a proposal's size and turn, and its mask the member's points."""

    def propose_central(self, xy: np.ndarray, half: float) -> Proposal | None:
        image = draw_points(xy[np.abs(xy).max(axis=1) <= half], int(self.card.scale["window_px"]))
        found = yolo.instances(self, image, zoom=1.0, least_score=_LEAST_SCORE)
        side, proposals = round(WINDOW / PIXEL), []
        for number, (index, score) in enumerate(zip(found.classes, found.scores, strict=True), 1):
            own = (found.ids == number).view(np.uint8)
            section, turned = class_profile(self.card.classes[index])
            if section:
                left, top, width, height = cv2.boundingRect(own)
                middle = np.array([left + width / 2, top + height / 2]) / len(own) - 0.5
                mask = cv2.resize(own * 255, (side, side), interpolation=cv2.INTER_AREA) > 63
                size = section.size[::-1] if turned else section.size
                proposals.append(Proposal(mask, middle * (WINDOW, -WINDOW), size, turned, score))
        return min(proposals, key=lambda p: np.linalg.norm(p.middle) / p.size.max(), default=None)


def open_section_model(path: Path | None = None) -> SectionModel:
    """Return the model in a file, of either back end, or the shipped one."""
    is_yolo = path is not None and Model("steel", path).card.arch == "yolo"
    return (YoloSectionModel if is_yolo else SectionModel)(path)
