import numpy as np
import pytest

from asbuilt.geometry.slabs import class_names
from asbuilt.infer.steel.section_model import SectionModel
from asbuilt.infer.steel.visibility import Visibility
from asbuilt.synth.scanner import Scanner, scan
from asbuilt.synth.scene import Part
from asbuilt.synth.steel.hall import Hall, block, build_hall
from asbuilt.synth.steel.sections import draw, random_slab
from asbuilt.synth.steel.site import STEEL

EYE = np.array([[5.0, 0, 1.6]])


def wall(x, half_width):
    return Part(*block((x, 0, 0), (x, 0, 5), 0.02, 2 * half_width, np.eye(3)[1]), STEEL, "wall")


def test_range_noise_lies_along_the_ray():
    cloud, _ = scan([wall(0.99, 2)], EYE, Scanner(0.3, 3.0, 0), np.random.default_rng(0))
    rays = cloud.points - EYE
    ranges = np.linalg.norm(rays, axis=1)
    assert np.std(ranges + 4 * ranges / rays[:, 0]) == pytest.approx(0.003, rel=0.05)


@pytest.mark.parametrize("known", [EYE, EYE[:0]])
@pytest.mark.parametrize("screened", [False, True])
def test_a_screen_makes_a_missing_column_hidden(known, screened):
    column = build_hall(Hall(height=4.0)).members[0]
    floor = Part(*block((0, 0, -0.2), (0, 0, 0), 24, 24, np.eye(3)[1]), STEEL, "floor")
    parts = [floor, wall(1.5, 1.5) if screened else wall(-3, 1.5)]
    cloud, _ = scan(parts, EYE, Scanner(0.4, 2.0), np.random.default_rng(0))
    assert Visibility([cloud.points], known).would_show(column, []) != screened


def test_the_shipped_model_and_the_fit_name_unseen_sections():
    classes, model, right, total = class_names(), SectionModel(), 0, 0
    assert len(classes) == 98
    for seed in range(12):
        sample = draw(random_slab(np.random.default_rng([31, seed]), classes), 1024)
        found = model.detect(sample.image, classes)
        total += max(len(found), len(sample.classes))
        for number, index in enumerate(sample.classes, 1):
            mask = sample.mask == number
            right += any(
                one.name == classes[index] and (one.mask & mask).sum() > 0.7 * mask.sum()
                for one in found
            )
    assert right >= total - 1
