import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.geometry.sections import catalogue, circle, find_profile, rectangle

REAL = {
    "chord": "HEA140",
    "column": "HEB240",
    "diagonal-a": "HEA140",
    "diagonal-b": "HEA140",
    "post-a": "HEB160",
    "post-b": "HEB160",
}


def anywhere(points):
    return Rotation.random(random_state=3).apply(points) + np.array([604_000, 5_792_000, 70])


@pytest.mark.parametrize("name", ["IPE300", "HEB180", "UPN240", "UC305x305x97"])
def test_a_member_is_named_in_any_pose(look, saved, name):
    result = jobs.identify(saved(anywhere(look(catalogue()[name].rings, [35, 200], 2.0))))
    assert name in [result["profile"], *result["same_as"]]


@pytest.mark.parametrize("ring", [circle(0.168), circle(0.06), rectangle(0.2, 0.2)])
@pytest.mark.parametrize("degrees", [[35], [35, 150, 270]])
def test_pipes_and_boxes_get_no_name(look, saved, ring, degrees):
    assert jobs.identify(saved(anywhere(look([ring], degrees, 2.0, 1500))))["profile"] is None


def test_too_few_points_are_refused(saved):
    with pytest.raises(InputError, match="has 20 points"):
        jobs.identify(saved(np.random.default_rng(0).random((20, 3))))


def test_real_members_are_named_and_none_wrongly(shared):
    folder = shared / "data" / "steel-scans"
    names = {name: jobs.identify(folder / f"{name}.xyz")["profile"] for name in REAL}
    assert all(found in (None, REAL[name]) for name, found in names.items())
    assert sum(map(bool, names.values())) >= 5
    assert jobs.identify(folder / "junction.txt")["profile"] is None


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("HE220B", "HEB220"),
        ("he 200 a", "HEA200"),
        ("Beam:HE-A 180:17", "HEA180"),
        ("UB406*140*46", "UB406x140x46"),
        ("254x254x73UC", "UC254x254x73"),
        ("W16X36", "W16x36"),
        ("UNP 200", "UPN200"),
        ("IPE 301", None),
    ],
)
def test_spellings(text, name):
    assert getattr(find_profile(text), "name", None) == name


@pytest.mark.parametrize(("name", "cm2"), [("HEA200", 53.8), ("IPE300", 53.8), ("HEB300", 149.1)])
def test_outlines_have_the_published_areas(name, cm2):
    x, y = catalogue()[name].rings[0].T
    assert (x @ np.roll(y, -1) - y @ np.roll(x, -1)) * 5000 == pytest.approx(cm2, rel=0.01)
