"""Decoding and merging YOLO's outputs, with a stand-in that reads the truth from the picture."""

import cv2
import numpy as np
import pytest

from asbuilt.geometry.sections import catalogue
from asbuilt.infer import yolo
from asbuilt.infer.instances import agreeing
from asbuilt.infer.model import ModelCard
from asbuilt.infer.steel.section_yolo import YoloSectionModel


class Oracle:
    """Finds each shade of pure red three times over, if it is at least `thinnest` pixels high."""

    def __init__(self, task, thinnest=0):
        self.card, self.thinnest = (
            ModelCard(task, "yolo", [], ["filament"], {"window_px": 128}),
            thinnest,
        )

    def run(self, images):
        ids = images[0, ..., 0] * (images[0, ..., 1] == 0)
        prototypes, rows = (
            np.zeros((32, len(ids) // 4, ids.shape[1] // 4), np.float32),
            [np.zeros(37)],
        )
        shades = [
            s for s in np.unique(ids) if s and np.median((ids == s).sum(axis=0)) >= self.thinnest
        ]
        for index, shade in enumerate(shades[:32]):
            mask = (ids == shade).astype(np.uint8)
            prototypes[index] = cv2.resize(
                8 * np.float32(mask) - 4, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA
            )
            x, y, width, height = cv2.boundingRect(mask)
            box = [x + width / 2, y + height / 2, width, height]
            rows += [np.hstack([box, score, np.eye(32)[index]]) for score in (0.9, 0.8, 0.1)]
        return [prototypes[None], np.float32(rows).T[None]]


def wall(shape, pitch, tilt, count):
    y, x = np.indices(shape)
    ids = ((y - np.tan(np.radians(tilt)) * x) // pitch).astype(int)
    ids[(ids < 1) | (ids > count)] = 0
    return np.dstack([ids * 7, 0 * ids, 0 * ids]).astype(np.uint8), ids


def test_tilted_strips_with_like_boxes_all_stay():
    image, ids = wall((128, 128), 8, 25, 7)  # Neighbouring boxes have an IoU of 0.79.
    found = yolo.instances(Oracle("objects"), image)
    assert len(found.scores) == len(agreeing(ids, found.ids)) == 7
    assert found.scores == pytest.approx(0.9)


def test_strips_keep_one_id_through_all_windows():
    image, ids = wall((300, 500), 20, 8, 10)
    found = yolo.instances(Oracle("objects"), image, zoom=1.0)
    pairs = agreeing(ids, found.ids)
    assert len(pairs) == 10
    for true, own in pairs + 1:
        assert ((ids == true) & (found.ids == own)).sum() > 0.95 * (
            (ids == true) | (found.ids == own)
        ).sum()


def test_a_large_image_is_enlarged_until_its_layers_show():
    image, ids = wall((256, 1024), 16, 0, 14)
    assert not len(yolo.instances(Oracle("objects", 10), image).scores)
    assert len(agreeing(ids, yolo.instances(Oracle("filaments", 10), image).ids)) == 14


def test_an_empty_picture_has_no_instances():
    found = yolo.instances(Oracle("filaments"), np.zeros((70, 300, 3), np.uint8))
    assert found.ids.shape == (70, 300) and not found.ids.any()


def test_a_section_proposal_has_the_size_of_its_class():
    class Boxed(YoloSectionModel):
        def __init__(self):
            self.card = ModelCard("steel", "yolo", [], ["IPE300R"], {"window_px": 256})

        def run(self, images):
            x, y, width, height = cv2.boundingRect(images[0, ..., 0])
            detection = np.float32([x + width / 2, y + height / 2, width, height, 0.8, 1])
            return [np.ones((1, 1, 64, 64), np.float32), detection[None, :, None]]

    xy = np.random.default_rng(0).uniform((-0.15, -0.075), (0.15, 0.075), (900, 2)) + np.array(
        [0.05, -0.03]
    )
    proposal = Boxed().propose_central(xy, 0.4)
    assert proposal.turned and proposal.size == pytest.approx(catalogue()["IPE300"].size[::-1])
    assert proposal.middle == pytest.approx([0.05, -0.03], abs=0.004)
    assert proposal.covers(xy).mean() > 0.99
