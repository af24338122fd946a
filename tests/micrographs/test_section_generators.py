import cv2
import numpy as np
import pytest
from scipy import ndimage

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.formats.class_masks import read_classes
from asbuilt.formats.micrographs import read_heights, read_micrograph
from asbuilt.synth.micrographs.packing import Mix, cut_section
from asbuilt.synth.micrographs.surfaces import SURFACES, photograph

MIX = Mix(0.55, 0.05, (5, 30), 0.5, void_radius=6, entrapped=0)
TONES = np.array([(120, 120, 120), (220, 30, 30), (30, 30, 220)], np.uint8)


def test_a_section_has_its_mix_and_spherical_voids():
    section = cut_section(MIX, 700, np.random.default_rng(0))
    assert (section.labels == 1).mean() == pytest.approx(MIX.aggregate, abs=0.08)
    assert (section.labels == 2).mean() == pytest.approx(MIX.air, abs=0.01)
    assert np.array_equal(section.height < 0, section.labels == 2)
    ids = ndimage.label(section.labels == 2)[0]
    misfits = []
    for void in np.flatnonzero(np.bincount(ids.ravel()) > 60)[1:40]:
        points = np.column_stack([*np.nonzero(ids == void), section.height[ids == void]])
        terms, squares = np.column_stack([points, np.ones(len(points))]), (points**2).sum(axis=1)
        misfits.append(np.abs(terms @ np.linalg.lstsq(terms, squares, None)[0] - squares).max())
    assert np.quantile(misfits, 0.7) < 0.01  # The others are two voids that touch.


def test_each_surface_shows_voids_in_its_own_way():
    section = cut_section(MIX, 200, np.random.default_rng(1))
    paste, air = {}, {}
    for surface in SURFACES:
        image, height = photograph(section, surface, np.random.default_rng(2))
        paste[surface], air[surface] = (image[section.labels == v].mean(axis=0) for v in (0, 2))
        assert (height is None) == (surface == "ct")
    assert paste["treated"].max() < 70 and air["treated"].min() > 150
    assert np.ptp(paste["stained"]) > 40 > np.ptp(paste["untreated"])
    assert np.ptp(paste["ct"]) == 0 and air["ct"][0] < 0.75 * paste["ct"][0]


@pytest.fixture
def painted(tmp_path):
    """A plain folder whose colours tell the classes. Its validation image is green."""
    section = cut_section(MIX, 160, np.random.default_rng(3))
    green = np.full((160, 160, 3), (0, 255, 0), np.uint8)
    for split, image in (("train", TONES[section.labels]), ("val", green)):
        planes = {"images": image[..., ::-1], "masks": section.labels, "heights": section.height}
        for folder, plane in planes.items():
            (place := tmp_path / "own" / folder / split).mkdir(parents=True)
            cv2.imwrite(str(place / ("a.tif" if folder == "heights" else "a.png")), plane)
    return tmp_path / "own"


@pytest.mark.parametrize("size", [None, 200])
def test_composites_are_new_and_their_labels_are_true(painted, tmp_path, size):
    jobs.synth_micrographs(out := tmp_path / "mixed", 10, source=painted, size=size, jobs=1)
    counts = set()
    for path in (out / "images").rglob("*.png"):
        place = path.relative_to(out / "images")
        image, mask = read_micrograph(path), read_classes(out / "masks" / place)
        assert mask.shape == (size or 160,) * 2
        assert (np.abs(image.astype(int) - TONES[mask]).max(axis=2) > 30).mean() < 0.003
        assert ((read_heights(out / "heights" / place) < 0) != (mask == 2)).mean() < 0.001
        counts.add(tuple(np.bincount(mask.ravel())))
    assert len(counts) == 10 and all(len(count) == 3 for count in counts)


def test_the_same_seed_gives_the_same_composites_in_any_number_of_processes(painted, tmp_path):
    for workers in (1, 2):
        jobs.synth_micrographs(tmp_path / str(workers), 3, source=painted, jobs=workers)
    one, two = ([p.read_bytes() for p in sorted((tmp_path / n).rglob("*.png"))] for n in "12")
    assert one == two and len(one) == 9


def test_what_cannot_be_generated_is_refused(painted, tmp_path):
    with pytest.raises(InputError, match="is the source"):
        jobs.synth_micrographs(painted, 1, source=painted)
    with pytest.raises(InputError, match="etched"):
        jobs.synth_micrographs(tmp_path / "out", 1, surfaces="ct,etched")
    cv2.imwrite(str(painted / "masks/train/a.png"), np.zeros((160, 160), np.uint8))
    with pytest.raises(InputError, match="no grain"):
        jobs.synth_micrographs(tmp_path / "out", 1, source=painted)
