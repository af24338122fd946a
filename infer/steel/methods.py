"""The ways of measuring a member, as work that another process can take."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ...geometry.sections import Section
from .measure import Measurement, measure
from .rectangle import measure_by_rectangle
from .section_model import SectionModel
from .section_yolo import open_section_model
from .sighting import Sighting

METHODS = ("model+fit", "fit", "rectangle")
Task = tuple[Sighting, Section, Sequence[Section]]  # The arguments of `measure`.
Measuring = Callable[[Sequence[Task]], Iterator[Measurement | None]]


@dataclass(frozen=True)
class Method:
    """One of `METHODS`, with its model's file, or None for the shipped one."""

    name: str
    model_path: Path | None = None

    @property
    def model(self) -> SectionModel | None:
        if self.name == "fit":
            return None
        path = self.model_path
        return _opened(path, path.stat().st_mtime_ns if path else 0)

    def __call__(self, task: Task) -> Measurement | None:
        model = self.model
        if self.name == "rectangle" and model:
            return measure_by_rectangle(*task[:2], model)
        return measure(*task, model)


@lru_cache(1)
def _opened(path: Path | None, _changed: int) -> SectionModel:
    return open_section_model(path)
