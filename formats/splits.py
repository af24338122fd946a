"""Sharing out imported images so that no scene is in two splits."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from ..errors import InputError
from .datasets import SPLITS

_SHARES = {"train": 0.8, "val": 0.1, "test": 0.1}
_COPY = re.compile(r"(_(jpe?g|png|bmp|tiff?|webp))?\.rf\.\w+$", re.IGNORECASE)  # Roboflow's.
_NUMBERED = re.compile(r"(.*?)[-_ (]*(\d{1,18})\)?")
_NEXT_FRAME = 30  # Numbers that lie farther apart are of another run.


def find_scenes(names: Sequence[str], rule: str = "auto") -> list[str]:
    """Return the scene of each image, whose name is like "folder/stem".

    rule: "image" or "one" for a scene each or one in all; a regular expression whose first group
        names the scene; or "auto". That takes folders for scenes if there are several, and
        otherwise runs of numbered names such as wall-a_012 and wall-a_013.
    """
    photos = [_COPY.sub("", name) for name in names]
    if rule in ("image", "one"):
        return photos if rule == "image" else [""] * len(names)
    if rule != "auto":
        return [_matched(rule, photo) for photo in photos]
    folders = [str(PurePosixPath(photo).parent) for photo in photos]
    if len(set(folders)) > 1:
        return folders
    numbered = [(m[1], int(m[2])) if (m := _NUMBERED.fullmatch(p)) else (p, 0) for p in photos]
    scenes, before = {}, None
    for prefix, number in sorted(set(numbered)):
        near = before is not None and before[0] == prefix and number - before[1] <= _NEXT_FRAME
        scenes[prefix, number] = scenes[before] if near else f"{prefix}/{number}"
        before = prefix, number
    return [scenes[key] for key in numbered]


def assign_splits(scenes: Sequence[str], given: Sequence[str | None]) -> list[str]:
    """Return each image's split.

    Where the source has splits, a scene goes where most of it is. Otherwise the scenes are
    shared out, about eight images to one to one.
    """
    members: dict[str, Counter[str]] = defaultdict(Counter)
    for scene, split in zip(scenes, given, strict=True):
        members[scene][split or "train"] += 1
    chosen = {scene: max(SPLITS, key=counts.__getitem__) for scene, counts in members.items()}
    if set(chosen.values()) == {"train"}:
        missing = {split: share * len(scenes) for split, share in _SHARES.items()}
        largest_first = sorted(members, key=lambda scene: -members[scene].total())
        for scene in largest_first:
            chosen[scene] = max(SPLITS, key=missing.__getitem__)
            missing[chosen[scene]] -= members[scene].total()
        if len(members) > 1 and "val" not in chosen.values():
            chosen[largest_first[-1]] = "val"
    return [chosen[scene] for scene in scenes]


def _matched(pattern: str, name: str) -> str:
    try:
        found = re.search(pattern, name)
    except re.error as error:
        raise InputError(f'--scenes "{pattern}" is not a regular expression: {error}') from error
    if not found:
        raise InputError(f'--scenes "{pattern}" does not match the image {name}')
    return found[min(found.re.groups, 1)] or ""
