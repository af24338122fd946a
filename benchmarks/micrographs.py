"""Segmenting micrographs, beside the published U-Net in torch; and the memory of a whole scan.

    python benchmarks/micrographs.py [--side 2048] [--cpu] [--scan 20000]

Ours is timed from pixels to classes and heights, and as the whole job. The peer is the bare
forward pass over the same image, in 512 px windows without overlap. Needs torch.
`--scan` needs Linux.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyvips

from asbuilt import jobs
from asbuilt.assets import ASSETS
from asbuilt.formats.micrographs import read_micrograph
from asbuilt.infer.micrographs.segmentation import segment
from asbuilt.infer.model import Model

STARTER = ASSETS / "micrographs.onnx"


def write_scan(path: Path, side: int) -> None:
    """Write the demo's section, repeated to `side` px square."""
    tile = pyvips.Image.new_from_array(read_micrograph(ASSETS / "section.png"))
    tile.embed(0, 0, side, side, extend="mirror").write_to_file(str(path))


def seconds(work: Callable[[], object], clock: Callable[[], float]) -> float:
    start = clock()
    work()
    return clock() - start


def speed(folder: Path, side: int, clock: Callable[[], float]) -> None:
    import torch

    from asbuilt.train.plain_unet import PublishedUNet

    write_scan(path := folder / "section.tif", side)
    network = PublishedUNet(4).eval().to(memory_format=torch.channels_last)
    pixels = np.array(read_micrograph(path))
    image = torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255
    windows = [window for band in image.split(512, 2) for window in band.split(512, 3)]

    model = Model("micrographs")
    ours = {
        "Micrograph, per megapixel": lambda: segment(model, pixels),
        "The same from the file to the report": lambda: jobs.micrographs(
            path, folder / "out", model=STARTER, um_per_px=20
        ),
    }
    with torch.inference_mode():
        network(windows[0])
        peer = seconds(lambda: [network(w) for w in windows], clock) / side**2 * 1e6
    print("| Work | Ours | Peer | Its time | Ratio |\n|---|---|---|---|---|")
    for name, work in ours.items():
        own = min(seconds(work, clock) for _ in range(3)) / side**2 * 1e6
        print(
            f"| {name} | {own:.2f} s | The 31 M-weight U-Net in torch | {peer:.2f} s "
            f"| {peer / own:.1f}× |"
        )


def memory(folder: Path, side: int) -> None:
    write_scan(path := folder / "scan.tif", side)
    options = ["--model", STARTER, "--um-per-px", "20", "-o", folder / "out"]
    subprocess.run([sys.executable, "-m", "asbuilt", "micrographs", path, *options], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{side:,} px square: {used.ru_maxrss * 1024 / 1e9:.2f} GB at most, "
        f"{used.ru_utime + used.ru_stime:.0f} s of CPU time"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=2048)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--scan", type=int, help="measure the memory for this side instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.scan:
            memory(Path(scratch), arguments.scan)
        else:
            speed(Path(scratch), arguments.side, time.process_time if arguments.cpu else time.time)
