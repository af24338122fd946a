"""The model file: an ONNX graph that carries its own description.

Its input `image` is (n, 3, h, w) float32 RGB from 0 to 1, with sides that are multiples of
`STRIDE`. A U-Net's first output is (n, channels, h, w) float32 probabilities, and further outputs
are the task's own. YOLO's outputs are described in `infer.yolo`.
"""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from ..assets import ASSETS
from ..errors import InputError

STRIDE = 32
METADATA_KEY = "asbuilt"
SCHEMA = 1


@dataclass(frozen=True)
class ModelCard:
    """What a model is for and how it was made.

    channels: the names of the first output's channels.
    classes: the names of the dataset's classes.
    scale: the image scale that it expects, in the task's own terms.
    """

    task: str
    arch: str
    channels: list[str]
    classes: list[str]
    scale: dict[str, float]
    provenance: dict[str, Any] = field(default_factory=dict)
    schema: int = SCHEMA


class Model:
    """A loaded model for `task` (None is any): the file at `path`, or the shipped one."""

    def __init__(self, task: str | None, path: Path | None = None) -> None:
        self.path = path or ASSETS / f"{task}.onnx"
        if path is None and not self.path.exists():
            raise InputError(f'no model is shipped for the task "{task}"; name a model file')
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Idle threads would otherwise spin while numpy wants the cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
            options.intra_op_num_threads = int(threads)  # As in a pool, or a cluster's allotment.
        onnxruntime.disable_telemetry_events()
        try:
            # From bytes, so that a model cannot pull in other files as external weights.
            content = self.path.read_bytes()
            self._session = onnxruntime.InferenceSession(content, options, _providers())
        except OSError as error:
            raise InputError(f"{self.path}: cannot be read: {error.strerror}") from error
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            raise InputError(f"{self.path}: not an ONNX model, or a damaged one") from error
        self.sha256 = hashlib.sha256(content).hexdigest()
        self.card = self._read_card()
        if task not in (None, self.card.task):
            raise InputError(f"{self.path}: a model for {self.card.task}, not for {task}")

    def run(self, images: np.ndarray) -> list[np.ndarray]:
        """Return the outputs for (n, h, w, 3) uint8 RGB images of any size.

        The first is (n, channels, h, w) float32.
        """
        height, width = images.shape[1:3]
        padding = [(0, 0), (0, 0), (0, -height % STRIDE), (0, -width % STRIDE)]
        batch = np.pad(images.transpose(0, 3, 1, 2), padding, mode="edge") * np.float32(1 / 255)
        maps, *others = map(np.asarray, self._session.run(None, {"image": batch}))
        return [maps[:, :, :height, :width], *others]

    def describe(self) -> dict[str, Any]:
        """Return what a result records of the model."""
        return {"file": self.path.name, "sha256": self.sha256} | asdict(self.card)

    def _read_card(self) -> ModelCard:
        metadata = self._session.get_modelmeta().custom_metadata_map
        if METADATA_KEY not in metadata and metadata.get("author") == "Ultralytics":
            raise InputError(
                f"{self.path}: Ultralytics' own export names no task or scale; "
                "give its .pt file to asbuilt train --arch yolo --init"
            )
        try:
            fields = json.loads(metadata[METADATA_KEY])
            if fields["schema"] <= SCHEMA:
                return ModelCard(**fields)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self.path}: not a model made by asbuilt train") from error
        raise InputError(f"{self.path}: made by a newer Asbuilt; upgrade to use it")


def _providers() -> list[str]:
    wanted = ("CUDAExecutionProvider", "DmlExecutionProvider", "CPUExecutionProvider")
    return [name for name in wanted if name in onnxruntime.get_available_providers()]
