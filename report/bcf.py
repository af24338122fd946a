"""Issues for BIM tools, as BCF 2.1."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from bcf.v2 import model
from bcf.v2.bcfxml import BcfXml
from bcf.v2.visinfo import VisualizationInfoHandler

from ..geometry.camera import look_along
from ..geometry.members import frame_along


@dataclass(frozen=True)
class Issue:
    """guid: of the IFC element. ends: (2, 3) of its axis, in model metres."""

    title: str
    description: str
    guid: str
    ends: np.ndarray


def write_bcf(path: Path, project: str, issues: Sequence[Issue]) -> None:
    """Write each issue with a viewpoint that faces its element and selects it."""
    archive = BcfXml.create_new(project)
    for issue in issues:
        title, text = (
            "".join(c for c in t if c >= " " or c == "\n") for t in (issue.title, issue.description)
        )
        topic = archive.add_topic(title, text, "Asbuilt", "Error", "Open")
        topic.add_visinfo_handler(VisualizationInfoHandler(_viewpoint(issue)))
    archive.save(path)


def _viewpoint(issue: Issue) -> model.VisualizationInfo:
    start, end = issue.ends
    side, other, _ = frame_along(end - start)
    away = side + 0.6 * other * (1, 1, 0) + (0, 0, 0.35)
    _, down, forward = look_along(-away)
    eye = (start + end) / 2 - forward * max(1.2 * float(np.linalg.norm(end - start)), 2.0)
    camera = model.PerspectiveCamera(
        camera_view_point=model.Point(**dict(zip("xyz", eye.tolist(), strict=True))),
        camera_direction=model.Direction(**dict(zip("xyz", forward.tolist(), strict=True))),
        camera_up_vector=model.Direction(**dict(zip("xyz", (-down).tolist(), strict=True))),
        field_of_view=60.0,
    )
    components = model.Components(
        selection=model.ComponentSelection(component=[model.Component(ifc_guid=issue.guid)]),
        visibility=model.ComponentVisibility(default_visibility=True),
    )
    return model.VisualizationInfo(
        guid=str(uuid.uuid4()), components=components, perspective_camera=camera
    )
