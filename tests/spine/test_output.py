"""Results are whole or absent, and never replace what is not ours."""

import csv

import pytest

from asbuilt.errors import InputError
from asbuilt.formats.output import staged_file, staged_folder, unique_stems
from asbuilt.formats.results import read_result, write_result
from asbuilt.report.tables import write_csv


def run(folder, files, inputs=(), fault=None, **options):
    with staged_folder(folder, inputs, **options) as scratch:
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)
        if fault:
            raise fault


def contents(folder):
    files = [path for path in folder.rglob("[!.]*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_rerun_drops_stale_files_and_keeps_the_users_own(tmp_path):
    run(tmp_path, {"result.json": "1", "labels/a.png": "a"})
    (tmp_path / "notes.txt").write_text("mine")
    run(tmp_path, {"result.json": "2", "labels/b.png": "b"})
    assert contents(tmp_path) == {"result.json": "2", "labels/b.png": "b", "notes.txt": "mine"}


def test_keep_leaves_the_last_runs_other_files(tmp_path):
    run(tmp_path, {"a": "1", "b": "1"})
    run(tmp_path, {"b": "2"}, keep=True)
    assert contents(tmp_path) == {"a": "1", "b": "2"}


def test_a_full_disk_leaves_the_earlier_result(tmp_path):
    run(tmp_path, {"result.json": "1"})
    with pytest.raises(OSError, match="No space"):
        run(tmp_path, {"result.json": "2"}, fault=OSError(28, "No space left on device"))
    assert contents(tmp_path) == {"result.json": "1"}


def test_a_failed_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(InputError):
        run(tmp_path / "out", {"result.json": "1"}, fault=InputError("bad"))
    assert not list(tmp_path.iterdir())


def test_neither_an_input_nor_a_strangers_file_is_replaced(tmp_path):
    run(tmp_path, {"labels/a.ply": "ours"})
    with pytest.raises(InputError, match="is an input"):
        run(tmp_path, {"result.json": "1"}, inputs=[tmp_path / "labels/a.ply"])
    (tmp_path / "report.html").write_text("theirs")
    with pytest.raises(InputError, match="would be overwritten"):
        run(tmp_path, {"report.html": "ours"})
    with (
        pytest.raises(InputError),
        staged_file(tmp_path / "report.html", [tmp_path / "report.html"]),
    ):
        pass
    assert contents(tmp_path) == {"labels/a.ply": "ours", "report.html": "theirs"}


def test_stems_stay_apart_on_any_file_system(tmp_path):
    names = ["a/wall.ply", "b/Wall.png", "wall-2.jpg"]
    assert unique_stems([tmp_path / name for name in names]) == ["wall", "Wall-3", "wall-2"]


def test_text_is_no_formula_in_a_table(tmp_path):
    write_csv(tmp_path / "t.csv", ["name", "value"], [["=CMD()", -1.5], [" @x", None]])
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.reader(file))[1:] == [["'=CMD()", "-1.5"], ["' @x", ""]]


def test_a_result_reads_back_and_a_newer_one_is_refused(tmp_path):
    written = write_result(tmp_path, "filaments", None, {}, {"value": float("nan")})
    assert read_result(tmp_path) == written
    assert list(written)[:2] == ["schema", "job"]
    assert written["value"] is None
    (tmp_path / "result.json").write_text('{"schema": 2}')
    with pytest.raises(InputError, match="newer"):
        read_result(tmp_path)
