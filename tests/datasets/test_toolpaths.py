import numpy as np
import pytest

from asbuilt.errors import InputError
from asbuilt.formats.toolpaths import read_toolpath
from asbuilt.geometry.polylines import length


def read(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return read_toolpath(tmp_path / name)


@pytest.mark.parametrize(("name", "count"), [("cube", 4), ("large", 31)])
def test_sliced_files(shared, name, count):
    toolpath = read_toolpath(shared / "data" / "toolpaths" / f"{name}.gcode")
    assert toolpath.heights == pytest.approx(0.0075 * np.arange(1, count + 1))
    assert not toolpath.helical
    assert all(layer.paths for layer in toolpath.layers)


@pytest.mark.parametrize(
    "text",
    [
        "G1 X0 Y0 Z10\nG1 X100 E5\nG1 E3\nG1 Y50\nG1 E5\nG1 X0 E9\nG92 E0\nG1 Z20\nG1 X100 E1",
        "M83\ng1x0y0z10\ng1x100e5\ng0y50\nN7 G1 X0 E5 (back)\nG1 Z20\nM117 X3\nG1 X100 E5;X7",
        "G0 X0 Y0 Z10\nM3\nG1 X100\nM5\nG1 Y50\nM3\nX0\nM5\nZ20\nM3\nX100",
        "G0 X0 Y0 Z10\nG91\nG1 X100\nG0 Y50\nG1 X-100\nG0 Z10\nG1 X100",
    ],
)
def test_dialects_give_the_same_beads(tmp_path, text):
    toolpath = read(tmp_path, "wall.gcode", text)
    assert toolpath.heights == pytest.approx([0.01, 0.02])
    lengths = [[round(length(path), 6) for path in layer.paths] for layer in toolpath.layers]
    assert lengths == [[0.1, 0.1], [0.1]]


@pytest.mark.parametrize(
    ("arc", "turns"), [("G2 I-100", 1), ("G3 X0 Y100 R100", 0.25), ("G2 X0 Y100 I-100", 0.75)]
)
def test_arcs(tmp_path, arc, turns):
    (path,) = read(tmp_path, "arc.nc", f"G0 X100 Y0 Z10\n{arc}").layers[0].paths
    assert np.hypot(*path[:, :2].T) == pytest.approx(0.1)
    assert length(path) == pytest.approx(turns * 0.2 * np.pi, rel=1e-3)


@pytest.mark.parametrize(("scale", "decimals"), [(1, 3), (1, 1), (0.001, 6)])
def test_a_helix_is_read_turn_by_turn(tmp_path, scale, decimals):
    angle = np.linspace(0, 12 * np.pi, 3001)
    radius = 200 + 30 * np.sin(5 * angle)
    points = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), angle / np.pi * 6])
    np.savetxt(tmp_path / "vase.csv", points * scale, f"%.{decimals}f", ",")
    toolpath = read_toolpath(tmp_path / "vase.csv")
    assert toolpath.helical
    assert toolpath.heights == pytest.approx(0.012 * np.arange(1, 7), abs=2e-4)


def test_polylines_in_a_table(tmp_path):
    rows = [f"{n};{x};{n % 2};{z}" for n, z in enumerate(["1,5", "1,5", "3"]) for x in (0, 9)]
    toolpath = read(tmp_path, "wall.csv", "\n".join(["Path;X (cm);Y (cm);Z (cm)", *rows]))
    assert toolpath.heights == pytest.approx([0.015, 0.03])
    assert [len(layer.paths) for layer in toolpath.layers] == [2, 1]


@pytest.mark.parametrize(
    "text", ["10\n20\n31", "layer,nozzle_height_mm\n3,31\n1,10\n2,20", "1,0.01\n2,0.02\n3,0.031"]
)
def test_a_table_of_heights(tmp_path, text):
    assert read(tmp_path, "plan.csv", text).heights == pytest.approx([0.01, 0.02, 0.031])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.gcode", "G28\nhello", "no moves"),
        ("a.gcode", "G1 X1,5 Y2", "line 1: has a decimal comma"),
        ("a.csv", "z\n10\n10\n10", "must rise"),
        ("a.csv", "layer,z\n1,10\n3,30", "skip"),
        ("a.csv", "layer,z\n1,n/a\n2,20\n3,30\n4,40", "line 2"),
        ("a.csv", "z\nabout 10\n20\n30\n40", "line 2"),
        ("a.csv", "1,\n2,20\n3,30\n4,40", "start after 1"),
        ("a.csv", "x,y,z\n0,0,1\n1,,1\n2,2,1", "line 3"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, name, text)
