"""Reading each cloud format, and the filters, beside their peers on one simulated wall.

    python benchmarks/clouds.py [--points 10000000] [--only ply,voxel] [--cpu]

Prints a Markdown table. Needs open3d, pypcd4 and trimesh. Times are the better of two runs (one for
runs of more than five seconds), with imports left out.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import laspy
import numpy as np
import open3d
import pye57
import pypcd4
import trimesh

from asbuilt.formats.clouds import read_cloud, read_mesh, write_cloud
from asbuilt.geometry.cloud import Cloud
from asbuilt.geometry.filters import radius_inliers, voxel_sample

Work = Callable[[], object]
Case = tuple[str, Work, str, Work]
SPACING = 0.001
KINDS = "ply,las,laz,e57,pcd,xyz,pts,stl,obj,voxel,outlier"


def wall(count: int) -> Cloud:
    """Return a ribbed wall with a point to the square millimetre, column by column, and strays."""
    random = np.random.default_rng(0)
    x, z = np.divmod(np.arange(count), int(count**0.5)) + random.random((2, count))
    points = np.column_stack([x, 4 * np.abs(np.sin(z / 4)), z]) * SPACING
    points[:, 1] += random.normal(0, 0.0002, count) + (random.random(count) < 0.01) * random.random(
        count
    )
    colours = random.integers(0, 256, (count, 3), np.uint8)
    return Cloud(points, colours, random.random(count, np.float32))


def las_peer(path: Path) -> object:
    las = laspy.read(path)
    return las.xyz, np.column_stack([las.red, las.green, las.blue]), np.array(las.intensity)


def e57_peer(path: Path) -> object:
    with pye57.E57(str(path)) as file:
        return file.read_scan(0, intensity=True, colors=True, ignore_missing_fields=True)


def readers(kind: str, cloud: Cloud, folder: Path) -> Iterator[Case]:
    path = folder / f"wall.{kind}"
    name, ours = f"Read {kind.upper()}", lambda: read_cloud(path)
    if kind in ("ply", "las", "laz", "e57", "xyz"):
        write_cloud(path, Cloud(cloud.points) if kind == "xyz" else cloud)
    if kind == "ply":
        yield name, ours, "Open3D", lambda: open3d.io.read_point_cloud(str(path))
        yield name, ours, "trimesh", lambda: trimesh.load(path, process=False)
    elif kind in ("las", "laz"):
        yield name, ours, "laspy", lambda: las_peer(path)
    elif kind == "e57":
        yield name, ours, "pye57", lambda: e57_peer(path)
    elif kind == "pcd":
        values = np.column_stack([cloud.points, cloud.intensity])
        pypcd4.PointCloud.from_xyzi_points(values).save(path, pypcd4.Encoding.BINARY)
        yield name, ours, "pypcd4", lambda: pypcd4.PointCloud.from_path(path).numpy().astype(float)
    elif kind == "xyz":
        yield name, ours, "numpy.loadtxt", lambda: np.loadtxt(path)
    elif kind == "pts":
        with path.open("w") as file:
            file.write(f"{len(cloud)}\n")
            rows = np.column_stack([cloud.points, cloud.intensity * 2000, cloud.colours])
            for block in np.array_split(rows, 100):
                file.write(
                    "%.4f %.4f %.4f %d %d %d %d\n" * len(block) % tuple(block.ravel().tolist())
                )
        yield name, ours, "numpy.loadtxt", lambda: np.loadtxt(path, skiprows=1)
    else:
        side = int((len(cloud) / 20) ** 0.5)
        first = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
        faces = np.vstack(
            [first + np.array(steps) for steps in ([0, 1, side], [1, side + 1, side])]
        )
        trimesh.Trimesh(wall(side * side).points, faces, process=False).export(path)
        name += f", {len(faces):,} triangles"
        yield name, lambda: read_mesh(path), "trimesh", lambda: trimesh.load(path)
    path.unlink()


def filters(kind: str, cloud: Cloud) -> Iterator[Case]:
    points = cloud.points
    peer = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    if kind == "voxel":
        for size in (0.002, 0.01):
            yield (
                f"Voxel filter, {size * 1000:g} mm",
                lambda size=size: voxel_sample(points, size),
                "Open3D",
                lambda size=size: peer.voxel_down_sample(size),
            )
    else:
        yield (
            "Outlier filter, 8 within 3 mm",
            lambda: radius_inliers(points, 0.003, 8),
            "Open3D",
            lambda: peer.remove_radius_outlier(8, 0.003),
        )


def seconds(work: Work, clock: Callable[[], float]) -> float:
    times = []
    while len(times) < 2 and sum(times) < 5:
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=10_000_000)
    parser.add_argument("--only", default=KINDS)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    cloud = wall(options.points)
    radius_inliers(wall(200_000).points, 0.003, 8)  # Compiles, on the first run after an install.
    print(
        f"| {len(cloud):,} points | Asbuilt | Peer | Its time | Speed-up |\n|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for kind in options.only.split(","):
            is_filter = kind in ("voxel", "outlier")
            cases = filters(kind, cloud) if is_filter else readers(kind, cloud, Path(folder))
            for name, ours, peer, theirs in cases:
                a, b = seconds(ours, clock), seconds(theirs, clock)
                print(f"| {name} | {a:.2f} s | {peer} | {b:.2f} s | {b / a:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
