"""The shape of the package: what imports what, and what the wheel holds."""

import ast
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from asbuilt import jobs
from asbuilt.formats.results import version

ORDER = ["geometry", "formats", "synth", "infer", "train", "report", "jobs", "cli", "blender_addon"]
NOT_SHIPPED = ("tests/", "benchmarks/", "docs/", ".")


@pytest.fixture(scope="module")
def tracked(root):
    if not (root / ".git").exists():
        pytest.skip("this is no git clone")
    listed = subprocess.run(
        ["git", "ls-files"], cwd=root, capture_output=True, text=True, check=True
    )
    return [name for name in listed.stdout.splitlines() if (root / name).exists()]


def imports(root, path):
    """Yield the top-level name of everything that a file imports, with a dot before our own."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]
        elif isinstance(node, ast.ImportFrom):
            base = path.relative_to(root).parts[: -node.level]
            for alias in node.names:
                yield "." + [*base, *(node.module or alias.name).split(".")][0]


@pytest.mark.parametrize("folder", ORDER)
def test_imports_point_up_the_list(root, folder):
    banned = {f".{later}" for later in ORDER[ORDER.index(folder) + 1 :]} | {"asbuilt", "open3d"}
    banned |= set() if folder == "blender_addon" else {"bpy"}
    banned |= set() if folder in ("train", "jobs") else {"torch", "timm", "ultralytics"}
    files = list((root / folder).rglob("*.py"))
    assert files
    assert not [(p.name, name) for p in files for name in imports(root, p) if name in banned]


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from asbuilt.cli.main import main\n"
        "try: main()\n"
        "finally: print([m for m in ('numpy', 'cv2', 'rich', 'scipy') if m in sys.modules])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "filaments" in done.stdout
    assert done.stdout.endswith("[]\n")


def test_every_listed_job_exists():
    assert all(callable(getattr(jobs, name)) for name in dir(jobs))


def test_one_version_everywhere(root):
    assert (
        tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]["version"]
        == version()
    )
    assert f"## {version()}" in (root / "CHANGELOG.md").read_text("utf-8")


def test_models_are_small(root):
    sizes = [path.stat().st_size for path in (root / "assets").glob("*.onnx")]
    assert len(sizes) == 3
    assert max(sizes) < 8e6


def test_wheel_holds_the_tracked_files_and_runs_the_demo_without_extras(root, tracked, tmp_path):
    for name in tracked:
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / name, tmp_path / "source" / name)
    build = [sys.executable, "-m", "build", "--wheel", "-o", tmp_path, tmp_path / "source"]
    subprocess.run(build, capture_output=True, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        held = {n.removeprefix("asbuilt/") for n in wheel.namelist() if n.startswith("asbuilt/")}
        wheel.extractall(tmp_path / "site")
    wanted = {
        n for n in tracked if not n.startswith(NOT_SHIPPED) and ("/" in n or n.endswith(".py"))
    }
    assert held == wanted | {"blender_manifest.toml"}

    script = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys('bpy torch onnx embreex trimesh distributed'.split()))\n"
        "import asbuilt.cli.main as cli; print(cli.__file__); cli.main()"
    )
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path / "site"),
        "PATH": "",
        "ASBUILT_BLENDER": "",
    }
    command = [sys.executable, "-c", script, "demo"]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(tmp_path / "site"))
    assert "simulated" in done.stdout
    assert "16 filaments" in done.stdout
    assert "2 break" in done.stdout
    opened = done.stdout.split("Open:")[1].split()
    assert len(opened) == 3
    assert all((tmp_path / name).stat().st_size > 10_000 for name in opened)
