"""Ultralytics' networks and checkpoints, without its analytics, installs or free unpickling.

Import Ultralytics only through this module: it reads these settings once, on import.
"""

import os
import re
from pathlib import Path
from typing import Any

import torch
import yaml
from torch import Tensor

from ..errors import InputError

_OFFLINE = os.environ.get("YOLO_OFFLINE", "").lower() in ("1", "true", "yes", "on")  # The user's.
os.environ.update(
    YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", ULTRALYTICS_SAFE_LOAD="1", YOLO_VERBOSE="false"
)

import ultralytics  # noqa: E402
from ultralytics.cfg import get_cfg  # noqa: E402
from ultralytics.nn import tasks  # noqa: E402
from ultralytics.utils import downloads  # noqa: E402

VERSION = ultralytics.__version__
_CONFIGURATIONS = Path(ultralytics.__file__).with_name("cfg") / "models"


def network_name(name: str) -> str:
    """Return a name such as "yolo11s-seg", after checking that Ultralytics has that network."""
    name = name.lower().removesuffix(".yaml").removesuffix(".pt").removesuffix("-seg") + "-seg"
    _configuration(name)
    return name


def build_network(name: str, class_count: int) -> Any:
    """Return a new `SegmentationModel` with the default weights of its losses."""
    path, scale = _configuration(name)
    # The head that needs no suppression is of no use here: masks decide what is a repetition.
    layers: Any = yaml.safe_load(path.read_bytes()) | {"scale": scale, "end2end": False}
    network: Any = tasks.SegmentationModel(layers, nc=class_count, verbose=False)
    network.args = get_cfg()
    return network


def read_checkpoint(path: Path) -> tuple[str | None, dict[str, Tensor]]:
    """Return the network's name, if the file tells it, and the weights of a .pt file."""
    if not path.is_file():  # Ultralytics would look for it on the internet.
        raise InputError(f"{path}: no such file")
    try:
        # Its own loader goes online for a path with a quote in it, so only its allow-list is used.
        with tasks._SafeLoad.loading(str(path)):
            content = torch.load(path, "cpu", weights_only=True)
        network = content.get("ema") or content["model"]
        weights = {name: value.float() for name, value in network.state_dict().items()}
        stem, scale = Path(network.yaml.get("yaml_file", "")).stem, network.yaml.get("scale", "")
    except Exception as error:  # Unpickling raises many kinds of error.
        raise InputError(f"{path}: not an Ultralytics checkpoint that is safe to load") from error
    found = re.fullmatch(r"(yolov?\d+)([nsmlx]?)-seg", stem)
    return found and f"{found[1]}{found[2] or scale}-seg", weights


def pretrained_file(name: str) -> Path | None:
    """Return the network's COCO weights, fetched once from Ultralytics' releases, or None."""
    path = Path(torch.hub.get_dir(), "checkpoints", f"{name}.pt")
    if not path.exists() and not _OFFLINE and path.name in downloads.GITHUB_ASSETS_NAMES:
        try:
            downloads.attempt_download_asset(path, progress=False)
        except OSError:
            return None
    return path if path.exists() else None


def _configuration(name: str) -> tuple[Path, str]:
    found = re.fullmatch(r"(yolov?\d+)([nsmlx])-seg", name)
    paths = list(_CONFIGURATIONS.rglob(f"{found[1]}-seg.yaml")) if found else []
    if not found or not paths:
        raise InputError(
            f'--network must be like yolo11s-seg, yolov8n-seg or yolo26n-seg, not "{name}"'
        )
    return paths[0], found[2]
