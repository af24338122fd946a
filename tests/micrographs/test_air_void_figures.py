"""The figures against closed forms for discs and for planes through spheres."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from asbuilt.infer.micrographs import traverse as counting
from asbuilt.infer.micrographs.figures import Conditions, air_void_figures, count_section


def discs(radii, cell, seed=0):
    """Return paste with each disc somewhere in a square cell of its own."""
    rng, across = np.random.default_rng(seed), int(np.ceil(len(radii) ** 0.5))
    cells = np.zeros((across**2, cell, cell), np.uint8)
    y, x = np.ogrid[:cell, :cell]
    for own, radius in zip(cells, rng.permutation(radii), strict=False):
        a, b = rng.uniform(radius + 1, cell - radius - 2, 2)
        own[(y - a) ** 2 + (x - b) ** 2 < radius**2] = 2
    return cells.reshape(across, across, cell, cell).swapaxes(1, 2).reshape(across * cell, -1)


def figures(masks, scale=None, paste=None):
    return air_void_figures([count_section(m, scale) for m in masks], Conditions(scale, paste))


def powers(air, surface, paste):
    if paste / air <= 4.342:
        return paste / (air * surface)
    return 3 / surface * (1.4 * (1 + paste / air) ** (1 / 3) - 1)


@pytest.mark.parametrize(("paste", "rich"), [(15.0, False), (45.0, True)])
@pytest.mark.parametrize("radii", [[4.0] * 900, [3.0, 6.0, 12.0] * 300])
def test_known_discs(radii, paste, rich):
    radii = np.array(radii)
    mask = discs(radii, 30 if radii.max() < 5 else 56)
    found = figures([mask], 10, paste)
    air = 100 * np.pi * (radii**2).sum() / mask.size
    frequency = 2 * radii.sum() / mask.size / 0.01
    surface = 8 * radii.sum() / (np.pi * (radii**2).sum()) / 0.01
    assert (paste / air > 4.342) == rich
    assert found["air_percent"] == pytest.approx(air, rel=0.005)
    assert found["micro_air_percent"] == pytest.approx(air, rel=0.005)
    assert found["void_frequency_per_mm"] == pytest.approx(frequency, rel=0.01)
    assert found["specific_surface_per_mm"] == pytest.approx(surface, rel=0.01)
    assert found["spacing_factor_mm"] == pytest.approx(powers(air, surface, paste), rel=0.01)
    assert found["voids"] == len(radii)


@pytest.mark.parametrize(("paste", "rich"), [(25.0, False), (60.0, True)])
def test_sectioned_spheres(paste, rich):
    """Spheres of 120, 240 and 500 µm, each size cut at evenly spread heights."""
    spheres = {6.0: 1000, 12.0: 450, 25.0: 150}
    cuts = [r * np.sqrt(1 - ((np.arange(n) + 0.5) / n) ** 2) for r, n in spheres.items()]
    mask = discs(np.concatenate(cuts), 54)
    radius, met = np.array(list(spheres.items())).T
    per_volume = met / (2 * radius * mask.size)
    shares = 100 * per_volume * 4 / 3 * np.pi * radius**3
    air, surface = shares.sum(), (shares * 3 / radius).sum() / shares.sum() / 0.01
    found = figures([mask], 10, paste)
    assert (paste / air > 4.342) == rich
    assert found["air_percent"] == pytest.approx(air, rel=0.005)
    assert found["void_frequency_per_mm"] == pytest.approx(air * surface / 400, rel=0.01)
    assert found["specific_surface_per_mm"] == pytest.approx(surface, rel=0.01)
    assert found["spacing_factor_mm"] == pytest.approx(powers(air, surface, paste), rel=0.01)
    assert found["micro_air_percent"] == pytest.approx(shares[:2].sum(), rel=0.02)
    up_to = {row["to_um"]: row["cumulative_air_percent"] for row in found["sizes"]}
    assert [up_to[60], up_to[1000]] == pytest.approx([0, air], abs=0.03)
    assert sum(row["chords_percent"] for row in found["sizes"]) == pytest.approx(100, abs=0.01)


def test_voids_cut_by_the_frame_bias_nothing():
    radii = 25 * np.sqrt(1 - ((np.arange(900) + 0.5) / 900) ** 2)
    mask = np.roll(discs(np.append(radii, [6.0] * 700), 56), (19, 31), (0, 1))
    tiles = [tile for band in np.array_split(mask, 13) for tile in np.array_split(band, 13, axis=1)]
    whole, pooled = figures([mask], 10, 30), figures(tiles, 10, 30)
    assert pooled["air_percent"] == whole["air_percent"]
    assert pooled["spacing_factor_mm"] == pytest.approx(whole["spacing_factor_mm"], rel=0.015)
    assert pooled["micro_air_percent"] == pytest.approx(whole["micro_air_percent"], abs=0.08)


def test_outside_is_never_counted():
    mask = discs([5.0] * 100, 30)
    mask[:90][mask[:90] == 0] = 1
    framed = np.pad(mask, [(7, 300), (150, 2)], constant_values=255)
    assert figures([framed], 10) == figures([mask], 10)
    assert figures([mask], 10)["paste_percent"] == pytest.approx(100 * (mask == 0).mean(), rel=1e-4)


def test_what_cannot_be_known_is_null():
    mask = discs([5.0] * 100, 30)
    with_grains = np.vstack([mask, np.ones_like(mask)])
    unscaled = figures([with_grains])
    assert unscaled["air_percent"] and unscaled["paste_percent"]
    for key in ("specific_surface_per_mm", "spacing_factor_mm", "micro_air_percent", "traverse_mm"):
        assert unscaled[key] is None
    for masks in ([mask], [mask, with_grains]):
        found = figures(masks, 10)
        assert found["specific_surface_per_mm"]
        assert found["paste_percent"] is found["spacing_factor_mm"] is None
    counts = [count_section(m, 10) for m in (mask, with_grains)]
    pooled = air_void_figures(counts, Conditions(10, one_model=True))
    assert pooled["aggregate_percent"] == pytest.approx(100 / 3, abs=0.01)
    solid = figures([with_grains % 2], 10)
    assert (solid["air_percent"], solid["spacing_factor_mm"]) == (0, None)
    assert figures([np.full((9, 9), 255, np.uint8)], 10)["air_percent"] is None


def test_the_traverse_grows_with_area_and_not_with_resolution():
    coarse, fine = np.zeros((500, 750), np.uint8), np.zeros((1000, 1500), np.uint8)
    assert figures([coarse], 100)["traverse_mm"] == figures([fine], 50)["traverse_mm"] == 625
    assert not figures([coarse] * 3, 100)["traverse_long_enough"]
    assert figures([coarse] * 4, 100)["traverse_long_enough"]


def test_the_interval_covers_the_truth_19_times_in_20():
    rng = np.random.default_rng(1)
    disc = np.hypot(*np.ogrid[-4:5, -4:5]) < 4.2
    truth, covered = 100 * (1 - (1 - 0.001) ** disc.sum()), []
    for _ in range(150):
        air = ndimage.binary_dilation(rng.random((308, 308)) < 0.001, disc)[4:-4, 4:-4]
        found = figures([air * np.uint8(2)])
        covered.append(abs(found["air_percent"] - truth) < found["uncertainty"]["air_percent"])
    assert 0.89 <= np.mean(covered) <= 0.99


@given(
    arrays(np.uint8, st.tuples(*[st.integers(1, 20)] * 2), elements=st.sampled_from([0, 1, 2, 255]))
)
def test_counting_in_strips_agrees_with_counting_at_once(mask):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "_STRIP_PIXELS", 30)
        tally, areas = counting.traverse(mask, 25), counting.void_areas(mask)
    air, solid = mask == 2, mask < 2
    ends = sum(
        (a[1:] & s[:-1]).sum() + (a[:-1] & s[1:]).sum() for a, s in ((air, solid), (air.T, solid.T))
    )
    assert 2 * tally.whole.sum() + tally.cut.sum() == ends
    assert tally.pixels.sum(axis=0).tolist() == [(mask == value).sum() for value in range(3)]
    assert sorted(areas) == sorted(np.bincount(ndimage.label(air)[0].ravel())[1:])
