"""The checks in `inside/`, in the bpy module and in the application with the zip installed.

The application runs a few of them, or all when ASBUILT_TEST_EVERYWHERE is set.
"""

import os
import re
from pathlib import Path

import pytest

CHECKS = [
    f"{path.stem}.{name}"
    for path in sorted((Path(__file__).parent / "inside").glob("*.py"))
    for name in re.findall(r"^def (check_\w+)", path.read_text("utf-8"), re.MULTILINE)
]
IN_APPLICATION = (
    "reopen_export",
    "cycles_shows",
    "own_objects",
    "its_curve",
    "panels",
    "section_is",
)
EVERYWHERE = "ASBUILT_TEST_EVERYWHERE" in os.environ


@pytest.fixture
def check(request, inputs, tmp_path):
    def run(blender, name):
        if re.search("simulated|random_set|cancel", name):
            pytest.importorskip("embreex", reason='the "synth" extra is not installed')
        if "train" in name:
            pytest.importorskip("timm", reason='the "train" extra is not installed')
        if needed := {"steel": "hall", "pictures": "pictures"}.get(name.split(".")[0]):
            request.getfixturevalue(needed)
        blender.check(name, inputs, tmp_path)

    return run


@pytest.mark.parametrize("name", CHECKS)
def test_in_the_module(name, in_module, check):
    check(in_module, name)


@pytest.mark.parametrize(
    "name", [name for name in CHECKS if EVERYWHERE or any(part in name for part in IN_APPLICATION)]
)
def test_in_the_application(name, in_application, check):
    check(in_application, name)
