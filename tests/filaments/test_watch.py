"""`asbuilt watch` on a simulated print that grows."""

import json
import signal
import subprocess
import sys
from threading import Event

import cv2
import numpy as np
import pytest
from simulated_photos import shade_wall

from asbuilt import jobs
from asbuilt.errors import InputError

GSD = 0.4
HEIGHTS = [30] * 6 + [30, 24, 30, 31]


def frame(layers, **options):
    return shade_wall(HEIGHTS[:layers], (400, 640), **options).image


@pytest.fixture
def video(tmp_path):
    path = tmp_path / "print.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 25, (640, 400))
    for image in [0 * frame(7), *map(frame, (7, 8, 9)), frame(10, gaps=[(10, 300, 370)])]:
        for _ in range(3):
            writer.write(image)
    writer.release()
    return path


def test_a_video_gives_a_line_for_each_frame(asbuilt, video, tmp_path):
    options = ["-o", tmp_path / "out", "--gsd", GSD, "--layer-height", 12, "--video", "--strict"]
    printed = asbuilt("watch", video, *options, status=3).stdout
    assert printed == (tmp_path / "out/frames.jsonl").read_text()
    lines = [json.loads(line) for line in printed.splitlines()]
    assert [line["frame"] for line in lines] == list(range(15))
    heights = [line["height_mm"] for line in lines[3:]]
    np.testing.assert_allclose(heights, GSD * np.repeat(HEIGHTS[6:], 3), atol=0.45)
    assert [line["alarms"] for line in lines[1::3]] == [
        ["no_layer"],
        [],
        ["too_low"],
        [],
        ["break"],
    ]
    assert cv2.VideoCapture(str(tmp_path / "out/annotated.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 15


def test_a_folder_that_outruns_the_engine_drops_frames(tmp_path):
    (tmp_path / "feed").mkdir()
    image, stop, seen = frame(7), Event(), []

    def camera(line):
        seen.append(line["file"])
        for number in range(2, 12) if len(seen) == 1 else ():
            cv2.imwrite(str(tmp_path / f"feed/f{number}.png"), image)
        if line["file"] == "f11.png":
            stop.set()

    cv2.imwrite(str(tmp_path / "feed/f1.png"), image)
    result = jobs.watch(
        tmp_path / "feed", tmp_path / "out", gsd=GSD, on_frame=camera, stop=stop, idle=20
    )
    assert (seen[0], seen[-1]) == ("f1.png", "f11.png")
    assert result["dropped"] == 11 - len(seen) >= 8


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_an_interrupt_still_writes_the_report(tmp_path):
    cv2.imwrite(str(tmp_path / "f1.png"), frame(7))
    command = [
        sys.executable,
        "-m",
        "asbuilt",
        "watch",
        tmp_path,
        "-o",
        tmp_path / "out",
        "--gsd",
        "0.4",
    ]
    with subprocess.Popen([*command, "--idle", "60"], stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["height_mm"] == pytest.approx(12, abs=0.45)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0
    assert json.loads((tmp_path / "out/result.json").read_text())["frames"] == 1


def test_a_damaged_video_is_never_taken_for_whole(video, tmp_path):
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert "cut short" in jobs.watch(video, tmp_path / "out", gsd=GSD)["note"]
    video.write_bytes(b"no video")
    with pytest.raises(InputError, match="not a video"):
        jobs.watch(video, tmp_path / "out", gsd=GSD)
