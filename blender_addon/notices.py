"""What the extension has to say, as plain sentences."""

import re
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass

from ..errors import InputError

EXTRAS = {"train": "With Training", "yolo": "With YOLO"}  # The tick box of each optional part.
_SETTINGS = {
    "units": "the Unit setting",
    "gsd": "the GSD setting",
    "um-per-px": "the Scale",
    "paste-percent": "Paste (%)",
    "register": "Registration",
    "from": "Seen From",
    "ifc": "IFC",
}


@dataclass
class Notice:
    """The last message, which the panel shows with a button for the `folder` that it speaks of."""

    text: str = ""
    failed: bool = False
    folder: str = ""

    def say(self, text: str, failed: bool = False, folder: str = "") -> None:
        self.text, self.failed, self.folder = text, failed, folder


notice = Notice()


def in_panel_words(text: str) -> str:
    """Return a text with the panels' settings in place of the command line's options."""
    text = text.replace("--gsd, --scale-points or --marker", "choose a Photo Scale")
    return re.sub(
        r"(?<![^\s(])--([a-z][a-z-]+)",
        lambda flag: _SETTINGS.get(flag[1], flag[1].replace("-", " ").title()),
        text,
    )


def sentence(error: Exception) -> str:
    """Return an error in the words of the panels, with a file's name in place of its path."""
    text = " ".join(str(error).splitlines()).rstrip(".")
    if extra := re.search(r'needs the "(\w+)" extra', text):
        tick = f"tick {EXTRAS[extra[1]]} and " if extra[1] in EXTRAS else ""
        text = f"the engine lacks a part for this: {tick}install it again in the preferences"
    text = in_panel_words(text)
    if file := re.match(r"(?:[A-Za-z]:)?[^:]*[/\\]([^:/\\]+: .*)", text):
        return f"{file[1]}."
    is_name = re.match(r"\S*[.:_\d]", text)
    return f"{text if is_name else text[:1].upper() + text[1:]}."


@contextmanager
def noticing() -> Generator[None]:
    """Show bad input in the panel, where no operator is there to report it."""
    try:
        yield
        notice.text = "" if notice.failed else notice.text
    except InputError as error:
        notice.say(sentence(error), failed=True)
