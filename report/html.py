"""The self-contained HTML report. Each inspection's template extends `base.html`."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ..formats.images import encode_image
from ..formats.results import Json


def data_uri(image: np.ndarray, suffix: str = ".jpg") -> str:
    """Return an (h, w, 3) uint8 RGB image as the `src` of an img element."""
    kind = "jpeg" if suffix == ".jpg" else "png"
    return f"data:image/{kind};base64,{base64.b64encode(encode_image(image, suffix)).decode()}"


def number(value: float | None, decimals: int = 1) -> str:
    """Return a table cell's text; a missing value is a dash."""
    return "–" if value is None else f"{value:,.{decimals}f}"


def write_report(folder: Path, template: str, result: Json, **context: Any) -> None:
    """Write `folder/report.html`. Every value is escaped unless it is `Markup`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    page = environment.get_template(template).render(result=result, **context)
    (folder / "report.html").write_text(page, "utf-8")
