"""Every speed figure beside its peer, in one run, written into docs/performance.md.

    python benchmarks/speed.py [--only projection,filaments,steel,micrographs,clouds]

Needs the `test` extra and open3d. YOLO runs with untrained weights, which detect nothing and so
spare it the work on masks. The row of real photos needs ../shared.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from simulated_photos import shade_wall

from asbuilt import jobs
from asbuilt.geometry.camera import Camera, look_along
from asbuilt.geometry.projection import nearest_points, project
from asbuilt.infer.filaments.photos import segment
from asbuilt.infer.model import Model

HERE = Path(__file__).resolve().parent
PHOTOS = HERE.parents[1] / "shared/data/filament-photos/check/photos"
PAGE = HERE.parent / "docs/performance.md"
HEADER = "| Work | Asbuilt | Peer | Its time | Speed-up |\n|---|---|---|---|---|\n"


def seconds(work: Callable[[], object], runs: int = 5) -> float:
    """Return the median time of `runs`, after one that is not counted."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))


def row(work: str, ours: float, peer: str, theirs: float) -> str:
    a, b = (f"{1000 * t:.0f} ms" if t < 1 else f"{t:.1f} s" for t in (ours, theirs))
    return f"| {work} | {a} | {peer} | {b} | {theirs / ours:.1f}× |"


def command(*arguments: object) -> Callable[[], object]:
    words = [sys.executable, "-m", "asbuilt", *map(str, arguments)]
    return lambda: subprocess.run(words, check=True, capture_output=True)


@cache
def yolo(name: str, rows: int, columns: int, folder: Path) -> float:
    """Return the seconds of one prediction, through the faster of torch and ONNX Runtime."""
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    from ultralytics import YOLO

    image, size = shade_wall([30] * 14, (rows, columns)).image, (rows, columns)
    YOLO(f"{name}.yaml").save(folder / f"{name}.pt")
    network = YOLO(folder / f"{name}.pt")
    exported = YOLO(network.export(format="onnx", imgsz=size, simplify=False), task="segment")
    return min(seconds(lambda n=n: n.predict(image, imgsz=size), 9) for n in (network, exported))


def projection(_: Path) -> Iterator[str]:
    import open3d

    rng, side = np.random.default_rng(0), 2048
    points = rng.random((10_000_000, 3)) * (2, 0.01, 2) - (1, -3, 1)
    colours = rng.integers(0, 255, points.shape, np.uint8)
    camera = Camera("pinhole", side, side, np.zeros(3), look_along((0, 1, 0)), 3000)
    tensor = open3d.core.Tensor
    peer = open3d.t.geometry.PointCloud(tensor(points.astype(np.float32)))
    peer.point.colors = tensor(colours / np.float32(255))
    lens, pose = np.array([[3000, 0, side / 2], [0, 3000, side / 2], [0, 0, 1]]), np.eye(4)
    pose[:3, :3] = camera.rotation
    theirs = seconds(
        lambda: peer.project_to_rgbd_image(side, side, tensor(lens), tensor(pose), 1, 9)
    )
    bare = seconds(lambda: colours.take(nearest_points(points, camera)[3], axis=0))
    whole = seconds(lambda: project(points, camera, 0.0006).to_image(colours))
    yield row("10 M points to a 2048 px image, depth and index", bare, "Open3D", theirs)
    yield row("The same, with gaps closed and every point's visibility", whole, "Open3D", theirs)


def filaments(folder: Path) -> Iterator[str]:
    model, peer = Model("filaments"), yolo("yolo11s-seg", 512, 512, folder)
    for pitch in (24, 60):
        window = shade_wall([pitch] * (480 // pitch), (512, 512)).image
        ours = seconds(lambda window=window: segment(model, window), 9)
        yield row(f"A 512 px window of {pitch} px layers to instances", ours, "YOLO11s-seg", peer)
    if PHOTOS.is_dir():
        ours = seconds(command("filaments", PHOTOS, "-o", folder / "photos"), 3)
        yield row("`filaments` on 96 real photos", ours, "YOLO11s-seg, 96 windows", 96 * peer)

    writer = cv2.VideoWriter(str(folder / "a.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
    for layers in range(6, 16):
        wall = shade_wall([28] * layers, (480, 760), seed=layers).image
        for shift in range(0, 120, 2):
            writer.write(np.ascontiguousarray(wall[:, shift : shift + 640]))
    writer.release()
    ours = seconds(lambda: jobs.watch(folder / "a.mp4", folder / "watch", gsd=0.4), 2) / 600
    yield row(
        "`watch`, a 640 × 480 frame", ours, "YOLO11s-seg", yolo("yolo11s-seg", 480, 640, folder)
    )


def steel(folder: Path) -> Iterator[str]:
    subprocess.run([sys.executable, HERE / "steel_speed.py", "--make", folder], check=True)
    members = len(jobs.info(folder / "design.ifc")["members"])
    run = command(
        "steel", folder / "scan.ply", "--ifc", folder / "design.ifc", "-o", folder / "out"
    )
    peer = 100 * members * yolo("yolov8n-seg", 640, 640, folder)
    work = f"`steel` on {members} members and 4 M points"
    yield row(work, seconds(run, 3), "100 YOLOv8n-seg slices a member", peer)


def script(name: str) -> Callable[[Path], Iterator[str]]:
    def rows(_: Path) -> Iterator[str]:
        done = subprocess.run(
            [sys.executable, HERE / name], check=True, capture_output=True, text=True
        )
        yield from (line for line in done.stdout.splitlines() if line.endswith("× |"))

    return rows


PARTS = {
    "projection": projection,
    "filaments": filaments,
    "steel": steel,
    "micrographs": script("micrographs.py"),
    "clouds": script("clouds.py"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", help="some parts; they are printed, and the page stays as it is")
    only, rows = parser.parse_args().only, []
    with tempfile.TemporaryDirectory() as folder:
        for part in only.split(",") if only else PARTS:
            for line in PARTS[part](Path(folder)):
                print(line, flush=True)
                rows.append(line + "\n")
    print(f"asbuilt --help: {seconds(command('--help')):.2f} s")
    if not only:
        table = re.escape(HEADER) + r"(\|.*\n)*"
        PAGE.write_text(re.sub(table, HEADER + "".join(rows), PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
