import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def shared(root):
    """The folder of outside data and tools that lies beside the repository."""
    folder = root.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the outside data in ../shared is absent")
    return folder


@pytest.fixture(scope="session")
def asbuilt():
    """Run the command in a process of its own, and check its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "asbuilt", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert done.returncode == status, done.stderr
        return done

    return run
