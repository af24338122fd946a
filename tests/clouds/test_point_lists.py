import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asbuilt.formats import number_lines
from asbuilt.formats.clouds import read_cloud
from asbuilt.formats.tables import read_table

POINTS = [[1200.5, 2.25, -3.125], [1300.75, 5.5, 6.0], [1250.0, 8.125, 0.5]]


def rows(pattern, decimal="."):
    lines = (pattern.format(x=x, y=y, z=z, i=i + 1) for i, (x, y, z) in enumerate(POINTS))
    return "".join(line.replace(".", decimal) + "\n" for line in lines)


UNTIDY = {
    "padded": rows("  {x}   {y}\t{z} "),
    "comma and space": rows("{x}, {y}, {z}"),
    "semicolons": rows("{x};{y};{z};", ","),
    "spaces and decimal commas": rows("{x} {y} {z}", ","),
    "quoted decimal commas": rows('"{x}","{y}","{z}"', ","),
    "thousands": rows('"{x:,}",{y},{z}'),
    "scientific": rows("{x:e} {y:E} {z:+}"),
    "windows": "\ufeff" + ("X,Y,Z\n" + rows("{x},{y},{z}")).replace("\n", "\r\n"),
    "old mac": rows("{x} {y} {z}").replace("\n", "\r"),
    "titles": "Site 12, wall 3\n\nScanned 2024-05-01\nx;y;z\n" + rows("{x};{y};{z}"),
    "title without header": "Wall 3 of 2024\n" + rows("{x} {y} {z}"),
    "preamble": "offset,10,20,30\nid,x,y,z\n" + rows("{i},{x},{y},{z}"),
    "title with an axis": "Wall facing east\n" + rows("{x} {y} {z}"),
    "count": "//X Y Z\n3\n" + rows("{x} {y} {z}"),
    "order": "Z\tname\tx\tY\n" + rows("{z}\tPoint {i}\t{x}\t{y}"),
    "survey": "Point,Northing,Easting,Elevation,Code\n" + rows("{i},{y},{x},{z},kerb"),
    "ids": rows("{i} {x} {y} {z}"),
    "names": rows("P{i},{x},{y},{z}"),
    "hash names": rows("#{i} {x} {y} {z}"),
    "row names": '"x","y","z"\n' + rows('"{i}",{x},{y},{z}'),
    "pandas": ",x,y,z\n" + rows("{i},{x},{y},{z}"),
    "gaps": "x,y,z\nnan,nan,nan\n" + rows("{x},{y},{z}\n,,\n\n# note\nNaN,NaN,NaN\nx,y,z"),
    "total": "id,x,y,z\n" + rows("{i},{x},{y},{z}") + "Total,3751.25,15.875,3.375\n",
    "remarks": rows("{x} {y} {z} top of wall"),
}


@pytest.fixture(params=["numpy", "compiled"])
def either_parser(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr(number_lines, "_WORTH_COMPILED", 0)


@pytest.mark.parametrize("kind", UNTIDY)
def test_untidy_lists_give_the_clean_points(saved, kind, either_parser):
    cloud = read_cloud(saved("pöints 1.CSV", UNTIDY[kind]))
    assert cloud.points.tolist() == POINTS
    assert cloud.colours is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1.5 2.5 3.5\n4.5 5.O 6.5\n7.5 8.5 9.5\n", 'line 2: "5.O" is not a number'),
        ("1.5 2.O 3.5\n4.5 5.5 6.5\n7.5 8.5 9.5\n", 'line 1: "2.O" is not a number'),
        ("1.5,2.5,3.5\n#REF!,5.5,6.5\n7.5,8.5,9.5\n", 'line 2: "#REF!" is not a number'),
        ("1.5 2.5 3.5\n4.5 5.5 6.5\n7.5 8.5", "line 3 has only 2 of 3"),
        ("1.5,2.5,3.5\n4,5,5.5,6.5\n7.5,8.5,9.5\n1.5,2.5,3.5\n", "line 2 has 4 values"),
        ("1,5;2,5;3,5\n4.5;5,5;6,5\n", "line 2: .* another decimal mark"),
        ("x,y,z\n1,5,2,25,3,5\n4,5,5,5,6,5\n", "both the columns and the decimals"),
        ('"1,200",5,7\n"1,300",6,8\n', "decimals or thousands"),
        ("17 2.5 3.5 40\n9 5.5 6.5 80\n", "may be an id or x"),
        ("lat,lon,height\n48.1,11.5,520\n", "latitude"),
        ("x,x,y,z\n1,2,3,4\n", "two columns"),
        ("x,y\n1.5,2.5\n", "no three numbers"),
        ("Dear reader,\nthis is a letter.\n", "no rows"),
        ("5\n1 2 3\n4 5 6\n", "2 of the 5 points"),
        ("1.250 2.250 3.250\n" * 30 + "1.250 2.250 3.2", "cut off in line 31"),
        ("1 2 3\n".encode("utf-16"), "not UTF-8"),
        ("ply\nformat ascii 1.0\nend_header\n1 2 3\n", "is PLY under"),
    ],
)
def test_doubt_gets_a_message(saved, refusal, text, cause, either_parser):
    assert re.search(cause, refusal(saved("list.xyz", text)))


@pytest.mark.parametrize(
    ("further", "colour", "intensity"),
    [
        (["10 20 30", "200 210 220"], [10, 20, 30], None),
        (["0 0 1", "1 0 0"], None, None),
        (["0.6 0.8 0 7", "0 0.6 0.8 3"], None, None),
        (["0.25", "0.75"], None, 0.25),
        (["-2048 10 20 30", "2047 200 210 220"], [10, 20, 30], 0),
        (["10 20 30 255", "200 210 220 51"], [10, 20, 30], 1),
        (["10 20 30 0 0 1", "200 210 220 0 1 0"], [10, 20, 30], None),
        (["1 2 3 4 5 6 7 8 9", "9 8 7 6 5 4 3 2 1"], None, None),
    ],
)
def test_further_columns_count_only_when_plain(saved, further, colour, intensity):
    cloud = read_cloud(saved("a.xyz", "".join(f"1.5 2.5 3.5 {row}\n" for row in further)))
    assert (None if cloud.colours is None else cloud.colours[0].tolist()) == colour
    assert (None if cloud.intensity is None else cloud.intensity[0]) == intensity


@pytest.mark.parametrize("header", ["x [mm] y [mm] z [mm]", "X_mm Y_mm Z_mm", "x y z\nmm mm mm"])
def test_titles_give_the_unit_unless_it_is_given(saved, header):
    path = saved("a.txt", header + "\n" + rows("{x} {y} {z}"))
    assert (read_cloud(path).unit, read_cloud(path, "ft").unit) == (0.001, 0.3048)
    assert read_cloud(path).points.tolist() == POINTS


def test_a_fault_far_down_is_named_by_its_line(saved, refusal, either_parser):
    text = "x y z\n" + "1.25 2.25 3.25\n" * 80_000 + "1.25 ? 3.25\n"
    assert "line 80002:" in refusal(saved("a.xyz", text))


def test_a_damaged_first_row_is_no_title(tmp_path):
    (tmp_path / "t.csv").write_text("name,x,y,z\nP1,1,n/a,\nP2,2,3,4\nP3,3,4,5\n")
    assert read_table(tmp_path / "t.csv").texts(0) == ["P1", "P2", "P3"]


def test_named_rows(saved):
    text = 'Targets\nName;Scan X (mm);y_scan;SCAN Z\n"Pier;\nnorth";1,5;2;3\n\n007;4;;6,25\n'
    table = read_table(saved("control.csv", text))
    assert table.texts(table.layout.column("id", "name")) == ["Pier; north", "007"]
    np.testing.assert_equal(
        table.numbers(table.layout.axes("scan")), [[1.5, 2, 3], [4, np.nan, 6.25]]
    )
    assert (table.lines, table.layout.unit(1)) == ([3, 6], 0.001)


@given(
    st.lists(st.floats(-1e9, 1e9).filter(lambda v: abs(v) > 1e-9), min_size=1, max_size=50),
    st.sampled_from(["%.4f", "%.15g", "%.18e", "%r", "%+.0f"]),
)
def test_compiled_numbers_are_pythons(numbers, form):
    from asbuilt.formats.number_kernel import parse_rows

    words = [form % number for number in numbers]
    values = np.empty((len(words), 1))
    text = np.frombuffer("".join(word + "\n" for word in words).encode(), np.uint8)
    assert parse_rows(text, ord(" "), ord("."), np.array([0]), values) == len(words)
    tolerance = 0 if form == "%.4f" else 5e-16
    np.testing.assert_allclose(values[:, 0], [float(word) for word in words], rtol=tolerance)
