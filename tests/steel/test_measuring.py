import numpy as np
import pytest

from asbuilt.geometry.sections import Section, catalogue, circle, i_outline, rectangle, turn
from asbuilt.infer.steel.checks import Gauge
from asbuilt.infer.steel.measure import measure
from asbuilt.infer.steel.pose import Line
from asbuilt.infer.steel.rectangle import measure_by_rectangle
from asbuilt.infer.steel.section_model import SectionModel
from asbuilt.infer.steel.sighting import Sighting

TABLE = catalogue()
X, Y, _ = np.eye(3)


def sighting(points, section, offsets=lambda along: 0):
    along = points[:, 2] / 5
    xy = points[:, :2] + offsets(along[:, None])
    return Sighting(xy, along, Line(length=5.0), section.size.max() / 2 + 0.12)


def leaning_and_bowed(along):
    return (0.012, -0.007) + along * (-0.02, 0.009) + np.sin(np.pi * along) * (0.003, -0.006)


@pytest.mark.parametrize("name", ["HEA140", "HEB300", "IPE400", "UPN200", "W16x36"])
@pytest.mark.parametrize("degrees", [[40], [125, 250]])
def test_the_centre_line_is_right_from_one_side_or_two(look, name, degrees):
    section = TABLE[name]
    found = measure(
        sighting(look(section.rings, degrees), section, leaning_and_bowed), section, [], None
    )
    assert (found.profile, found.turned, found.as_designed) == (name, False, True)
    gauge = Gauge(found.fit, (0, 0))
    readings = [gauge.read(X, [0], [1]), gauge.read(Y, [0], [1]), gauge.lean(X), gauge.bow(Y)]
    for (value, uncertainty), true in zip(readings, (12, -7, -20, -6), strict=True):
        assert abs(value - true) < min(1, uncertainty)


@pytest.mark.parametrize(
    ("designed", "built"), [("HEA200", "HEB200"), ("HEB200", "HEB180"), ("IPE360", "IPE330")]
)
def test_a_neighbouring_profile_is_named(look, designed, built):
    seen = sighting(look(TABLE[built].rings, [305]), TABLE[designed], leaning_and_bowed)
    found = measure(seen, TABLE[designed], [], SectionModel())
    assert (found.profile, found.as_designed) == (built, False)


def test_a_square_profile_that_is_turned_is_found_so(look):
    section = TABLE["HEB200"]
    found = measure(
        sighting(look([turn(section.rings[0], np.pi / 2)], [50]), section), section, [], None
    )
    assert (found.profile, found.turned) == ("HEB200", True)


def test_a_profile_drawn_without_fillets_is_the_same_profile(look):
    section = TABLE["HEA200"]
    sharp = i_outline(section.dimensions._replace(radius=0))
    assert measure(sighting(look([sharp], [35]), section), section, [], None).profile == "HEA200"


@pytest.mark.parametrize("gap", [0.06, 0.12, 0.2])
@pytest.mark.parametrize("degrees", [[30], [70, 200]])
def test_boarding_round_a_member_is_no_profile(look, gap, degrees):
    section = TABLE["HEA200"]
    boards = look([rectangle(*(section.size + gap))], degrees, count=1500)
    assert measure(sighting(boards, section), section, [], None) is None


def test_a_beam_is_measured_under_its_deck(look):
    section = TABLE["IPE240"]
    deck = rectangle(0.55, 0.1) + np.array([0, 0.1701])
    found = measure(
        sighting(look([section.rings[0], deck], [240, 310]), section), section, [], None
    )
    assert found.profile == "IPE240"
    assert np.abs(found.fit.at(np.linspace(0, 1, 5))[:, :2]).max() < 0.001


def test_a_member_bent_into_an_s_is_followed(look):
    section = TABLE["IPE200"]
    seen = sighting(
        look(section.rings, [320]), section, lambda s: np.sin(2 * np.pi * s) * (0.015, 0)
    )
    assert abs(Gauge(measure(seen, section, [], None).fit, (0, 0)).bow(X)[0]) == pytest.approx(
        15, abs=1.5
    )


@pytest.mark.parametrize("ring", [circle(0.114), rectangle(0.1, 0.2)])
def test_hollow_sections_are_measured_by_their_own_outline(look, ring):
    section = Section("tube", (ring,))
    found = measure(
        sighting(look([ring], [30, 150]), section, leaning_and_bowed), section, [], None
    )
    assert Gauge(found.fit, (0, 0)).lean(X)[0] == pytest.approx(-20, abs=1)


def test_the_published_rectangle_finds_a_lean(look):
    section = TABLE["HEB240"]
    seen = sighting(look(section.rings, [40, 160, 280]), section, leaning_and_bowed)
    found = measure_by_rectangle(seen, section, SectionModel())
    assert Gauge(found.fit, (0, 0)).lean(X)[0] == pytest.approx(-20, abs=2.5)
