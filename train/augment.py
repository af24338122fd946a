"""Changes of colour and sharpness that leave the labels as they are."""

import cv2
import numpy as np


def jitter_colours(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return an (h, w, 3) uint8 image as another camera might have taken it."""
    if rng.random() < 0.3:
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        gains = np.ones(3)
    else:
        image = np.ascontiguousarray(image[..., rng.permutation(3)])
        gains = rng.lognormal(0, rng.choice([0.02, 0.15]), 3)
    tones = np.linspace(0, 1, 256)[:, None] ** rng.lognormal(0.05, 0.25)
    tones = (tones - 0.35) * rng.lognormal(0, 0.2) + 0.35
    table = (255 * tones * gains * rng.lognormal(0, 0.15)).clip(0, 255).astype(np.uint8)
    image = cv2.LUT(image, table[:, None])
    if rng.random() < 0.4:  # Below 1 this softens, and above it sharpens.
        amount = rng.uniform(0, 2.2)
        image = cv2.addWeighted(image, amount, cv2.GaussianBlur(image, (0, 0), 1), 1 - amount, 0)
    if rng.random() < 0.15:
        packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])
        image = np.asarray(cv2.imdecode(packed[1], cv2.IMREAD_COLOR))
    return image
