import numpy as np
import pytest

from asbuilt.errors import InputError
from asbuilt.formats.control_points import read_control_points
from asbuilt.formats.tolerances import read_tolerances

TITLES = "check,class,length_over,least_mm,most_mm\n"


@pytest.mark.parametrize(
    "text",
    [
        "name,scan_x,scan_y,scan_z,model_x,model_y,model_z\nA,1.5,2,3,4,5,6\nB,7,8,9,10,11,12\n",
        "Survey\n\nPoint;Model X;Model Y;Model Z;Scan X;Scan Y;Scan Z\nA;4;5;6;1,5;2;3\n"
        "B;10;11;12;7;8;9\n",
        "1.5 2 3 4 5 6\n7 8 9 10 11 12\n",
    ],
)
def test_control_points_as_people_save_them(tmp_path, text):
    (tmp_path / "c.csv").write_text(text)
    control = read_control_points(tmp_path / "c.csv")
    assert np.hstack([control.scan, control.model]).tolist() == [
        [1.5, 2, 3, 4, 5, 6],
        [7, 8, 9, 10, 11, 12],
    ]


@pytest.mark.parametrize(("number", "limits"), [(1, [10, 20, 6, 10, 12]), (2, [5, 12, 6, 5, 6])])
def test_the_shipped_limits_of_a_six_metre_member(number, limits):
    table = read_tolerances(number)
    assert [table[f"C{n}"].limit_mm(6.0) for n in range(1, 6)] == pytest.approx(limits)


def test_a_users_rows_replace_the_shipped_ones(tmp_path):
    (tmp_path / "t.csv").write_text(TITLES.replace(",", ";") + "c1;1;;;7,5\nC2;1;400;;12\n")
    table = read_tolerances(1, tmp_path / "t.csv")
    assert [table[name].limit_mm(6.0) for name in ("C1", "C2", "C3")] == [7.5, 12, 6]
    assert table["C1"].source == "t.csv"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("C1,1,,,about 7\nC2,1,400,2,25\nC4,1,500,,9\n", "line 2"),
        ("C9,1,300,,\n", "C9"),
        ("C2,1,-300,,\n", "above 0"),
        ("", "no rows"),
    ],
)
def test_slips_in_a_tolerance_file_are_named(tmp_path, rows, cause):
    (tmp_path / "t.csv").write_text(TITLES + rows)
    with pytest.raises(InputError, match=cause):
        read_tolerances(1, tmp_path / "t.csv")
