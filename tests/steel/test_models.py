import zipfile
from collections import Counter

import ifcopenshell.api
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.formats.ifc import read_design
from asbuilt.geometry.members import sweep
from asbuilt.geometry.prisms import name_section, recover_prism
from asbuilt.geometry.sections import catalogue, same_shape

EXPORTS = {
    "tekla-frame.ifc": {"UC": 9, "UB": 12},
    "tekla-breps.ifc": {"HEA180": 13, "HEA220": 2, "HEB200": 1, "HEB220": 17, "HEB280": 1},
    "revit-structure.ifc": {"HEA160": 3, "HEA180": 7, "HEA220": 4, "HEB220": 14, "HEB280": 1},
    # Four of its members are drawn as another profile than they are named.
    "archicad-steel.ifczip": {"HEA180": 14, "HEA220": 2, "HEB200": 1, "HEB220": 17, "HEB280": 1},
    "sds2-inches.ifc": {"W1": 20, "W8": 1},
    "tekla-hollow-sections.ifc": {"IPE270": 7},
    "ifc4x3-cardinal-points.ifc": {"IPE220": 9},
}


def write_member(path, axis, kind="IfcBeam", name="IPE300", prefix="MILLI", schema="IFC4"):
    """Write one IPE300, 6 m long from (10, 20, 3), through ifcopenshell's own functions."""
    model = ifcopenshell.api.run("project.create_file", version=schema)

    def run(action, **settings):
        return ifcopenshell.api.run(action, model, **settings)

    run("root.create_entity", ifc_class="IfcProject")
    run("unit.assign_unit", units=[run("unit.add_si_unit", unit_type="LENGTHUNIT", prefix=prefix)])
    context = run("context.add_context", context_type="Model")
    sizes = np.array([150, 300, 7.1, 10.7]) * {"MILLI": 1, "CENTI": 0.1, None: 0.001}[prefix]
    profile = model.create_entity("IfcIShapeProfileDef", "AREA", name, None, *sizes.tolist())
    element = run("root.create_entity", ifc_class=kind, name="Part")
    shape = run("geometry.add_profile_representation", context=context, profile=profile, depth=6.0)
    shape.RepresentationIdentifier = "Body"
    run("geometry.assign_representation", product=element, representation=shape)
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.align_vectors([axis], [(0, 0, 1)])[0].as_matrix()
    matrix[:3, 3] = 10, 20, 3
    run("geometry.edit_object_placement", product=element, matrix=matrix)
    model.write(str(path))
    return path


@given(st.sampled_from(sorted(catalogue())), st.integers(0, 10_000))
def test_axis_roll_and_profile_come_back_from_a_mesh(name, seed):
    section, frame = catalogue()[name], Rotation.random(random_state=seed).as_matrix()
    start = np.array([300.0, -20, 5])
    prism = recover_prism(*sweep(section, start, start + 4 * frame[2], frame))
    prism, found = name_section(prism, None, "other")
    assert found.series and same_shape(found, section)
    assert np.abs(prism.frame @ frame.T) == pytest.approx(np.eye(3), abs=1e-4)
    assert prism.start + 2 * prism.frame[2] == pytest.approx(start + 2 * frame[2], abs=1e-4)


@pytest.mark.parametrize(
    ("prefix", "schema"), [("MILLI", "IFC4"), ("CENTI", "IFC4X3"), (None, "IFC4")]
)
def test_any_unit_gives_metres(tmp_path, prefix, schema):
    path = write_member(tmp_path / "a.ifc", (1, 0, 0), prefix=prefix, schema=schema)
    (member,) = read_design(path).members
    assert member.section.name == "IPE300"
    assert [*member.start, *member.end] == pytest.approx([10, 20, 3, 16, 20, 3], abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "axis", "role"),
    [
        ("IfcBeam", (0, 0, 1), "column"),
        ("IfcColumn", (1, 0, 0), "beam"),
        ("IfcColumn", (0.4, 0, 1), "column"),
        ("IfcMember", (1, 0, 0.4), "beam"),
        ("IfcMember", (1, 0, 1), "other"),
    ],
)
def test_the_role_follows_the_slope_and_not_the_class(tmp_path, kind, axis, role):
    assert read_design(write_member(tmp_path / "a.ifc", axis, kind)).members[0].role == role


def test_geometry_overrules_a_wrong_name(tmp_path):
    (member,) = jobs.info(write_member(tmp_path / "a.ifc", (1, 0, 0), name="IPE 330"))["members"]
    assert member["design_profile"] == "IPE300"
    assert "named IPE330" in member["note"]


def test_damaged_models_are_refused(tmp_path):
    whole = write_member(tmp_path / "a.ifc", (1, 0, 0)).read_bytes()
    with zipfile.ZipFile(tmp_path / "a.ifczip", "w") as archive:
        archive.writestr("modèle.IFC", whole)
    assert len(read_design(tmp_path / "a.ifczip").members) == 1
    packed = (tmp_path / "a.ifczip").read_bytes()
    for content in (whole[:-60], whole[:200], packed[:-40], b"", b"ply\n"):
        (tmp_path / "bad.ifc").write_bytes(content)
        with pytest.raises(InputError, match=r"bad\.ifc"):
            read_design(tmp_path / "bad.ifc")


@pytest.mark.parametrize("name", EXPORTS)
def test_real_exports(shared, name):
    profiles = Counter(
        m["design_profile"] for m in jobs.info(shared / "data/ifc" / name)["members"]
    )
    counts = {
        start: sum(count for profile, count in profiles.items() if profile.startswith(start))
        for start in EXPORTS[name]
    }
    assert counts == EXPORTS[name]
