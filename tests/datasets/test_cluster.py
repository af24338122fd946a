"""Dask, on a scheduler that the test starts on loopback."""

from functools import partial

import pytest

from asbuilt import jobs, progress
from asbuilt.errors import InputError
from asbuilt.jobs.inputs import list_files
from asbuilt.jobs.pool import spread

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")  # Dask brings it.


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


def test_a_workers_complaint_reaches_the_user(cluster, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        list(
            spread(
                partial(list_files, suffixes={".png"}),
                [tmp_path / "a"],
                1,
                cluster.scheduler_address,
            )
        )


def test_a_batch_of_inspections_is_the_same_on_the_cluster(cluster, walls, tmp_path, contents):
    photos = sorted((walls / "images/train").iterdir())[:3]
    far = jobs.filaments(photos, tmp_path / "far", scheduler=cluster.scheduler_address)
    here = jobs.filaments(photos, tmp_path / "here", jobs=1)
    assert far["inputs"] == here["inputs"] and here["inputs"][0]["filaments"]
    assert contents(tmp_path / "far/labels") == contents(tmp_path / "here/labels")


def test_a_killed_worker_loses_nothing(cluster, tmp_path, contents):
    pytest.importorskip("embreex")
    victim, killed = next(iter(cluster.workers.values())), []
    process = psutil.Process(victim.pid)

    def kill_once(step, fraction):
        if not killed and 0.2 < (fraction or 0) < 1:
            busy = cluster.scheduler.workers[victim.worker_address].processing
            if busy:
                process.kill()
                killed.append(fraction)

    with progress.listening(kill_once):
        jobs.synth_filaments(tmp_path / "far", 26, size=32, scheduler=cluster.scheduler_address)
    jobs.synth_filaments(tmp_path / "here", 26, size=32, jobs=1)
    assert killed and not process.is_running()
    assert contents(tmp_path / "far") == contents(tmp_path / "here")


def test_a_missing_scheduler_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="--scheduler"):
        list(spread(abs, [1], 1, str(tmp_path / "scheduler.json")))
