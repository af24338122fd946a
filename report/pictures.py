"""Label images drawn over what they label."""

import cv2
import numpy as np

from ..geometry.palette import instance_colours

_WIDEST_PX, _NARROWEST_PX = 1600, 640


def overlay(image: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return (h, w, 3) uint8 at a size for reading, each instance tinted, outlined and numbered."""
    longest = max(labels.shape)
    zoom = float(np.clip(longest, _NARROWEST_PX, _WIDEST_PX)) / longest
    if zoom != 1:
        size = [max(round(side * zoom), 1) for side in labels.shape[::-1]]
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    colours = instance_colours(labels)
    picture = image.copy()
    inside = (labels > 0).view(np.uint8)
    cv2.copyTo(cv2.addWeighted(image, 0.72, colours, 0.28, 0), inside, picture)
    kernel = np.ones((2, 2), np.uint8)
    outline = (cv2.dilate(labels, kernel) != cv2.erode(labels, kernel)).view(np.uint8)
    cv2.copyTo(colours, outline & inside, picture)
    _number(picture, labels)
    return picture


def _number(picture: np.ndarray, labels: np.ndarray) -> None:
    """Write each id in the first of a few columns that crosses it, if there is room."""
    done = {0}
    for x in np.linspace(0.08, 0.92, 12) * labels.shape[1]:
        column = labels[:, int(x)]
        for label in set(np.unique(column).tolist()) - done:
            rows = np.flatnonzero(column == label)
            if len(rows) < 13 and label % (2 if len(rows) > 6 else 5):
                continue
            done.add(label)
            size = float(np.clip(len(rows) / 36, 0.33, 0.7))
            corner = int(x), int(np.median(rows) + 11 * size)
            for colour, weight in (((0, 0, 0), 2), ((255, 255, 255), 1)):
                font = cv2.FONT_HERSHEY_SIMPLEX
                cv2.putText(picture, str(label), corner, font, size, colour, weight, cv2.LINE_AA)
