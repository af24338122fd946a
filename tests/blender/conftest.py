import importlib.util

import pytest


@pytest.fixture(scope="session")
def bpy_module():
    if importlib.util.find_spec("bpy") is None:
        pytest.skip('the "blender" extra is not installed')


@pytest.fixture(scope="session")
def application(shared):
    return shared / "tools" / "blender-app"
