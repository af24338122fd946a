"""Layer numbers, deviations and the next nozzle height, against sums done on paper."""

import numpy as np
import pytest

from asbuilt.formats.results import plain
from asbuilt.infer.filaments.plan import Plan, compare, count_layers

EVEN = Plan(np.array([10.0]), endless=True)
UNEVEN = Plan(np.array([14.0, 24.0, 34.0, 42.0, 50.0]), endless=False)


def judged(plan, heights, layers, tops=None, ends=True):
    filaments = [{"height_mm": h, "layer": n} for h, n in zip(heights, layers, strict=True)]
    return plain(compare(plan, filaments, tops and np.array(tops), ends))


def test_layers_are_counted_from_the_bed_past_one_that_was_not_found():
    heights, levels = np.array([10, 10, np.nan, 10]), np.array([5, 15, 25, 45])
    assert count_layers(heights, levels, True, None) == [1, 2, 3, 5]
    assert count_layers(heights, levels + 30, True, None) == [None] * 4
    assert count_layers(heights, levels, False, None) == [None] * 4
    assert count_layers(heights, None, False, 7) == [7, 8, 9, 10]


def test_a_slump_within_each_layers_tolerance_still_fails():
    rows, whole = judged(EVEN, [9.5] * 4, [1, 2, 3, 4], [9.5, 19, 28.5, 38])
    assert [row["accumulated_error_mm"] for row in rows] == [-0.5, -1, -1.5, -2]
    assert {row["verdict"] for row in rows} == {"pass"}
    assert (whole["mean_deviation_percent"], whole["verdict"]) == (-5, "fail")
    assert (whole["planned_next_nozzle_height_mm"], whole["next_nozzle_height_mm"]) == (50, 48)


def test_no_next_nozzle_height_unless_the_top_is_in_view():
    whole = judged(EVEN, [10, 10, np.nan], [1, 2, 3], ends=False)[1]
    assert (whole["accumulated_error_mm"], whole["next_nozzle_height_mm"]) == (0, None)


def test_an_uneven_plan_from_a_given_first_layer():
    rows, whole = judged(UNEVEN, [np.nan, 10.2, 7.9], [2, 3, 4])
    assert [row["deviation_mm"] for row in rows] == [None, 0.2, -0.1]
    assert whole["next_nozzle_height_mm"] == pytest.approx(50.1)
    assert whole["verdict"] == "pass"


def test_without_layer_numbers_nothing_accumulates():
    rows, whole = judged(EVEN, [10, 11.5], [None, None])
    assert [row["verdict"] for row in rows] == ["pass", "fail"]
    assert whole["accumulated_error_mm"] is whole["next_nozzle_height_mm"] is None
    whole = judged(UNEVEN, [10, 10], [None, None])[1]
    assert whole["verdict"] == "undecided"
    assert "--first-layer" in whole["note"]


def test_a_print_higher_than_its_plan_says_so():
    rows, whole = judged(UNEVEN, [8, 8], [5, 6])
    assert [row["deviation_mm"] for row in rows] == [0, None]
    assert "ends at layer 5" in whole["note"]
