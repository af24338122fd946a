"""Writing files so that a failure leaves earlier results intact, and inputs are never replaced."""

import json
import shutil
import tempfile
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError

LISTING = ".asbuilt-files.json"  # What the last run wrote, so that the next can replace just that.
_MARKERS = ("result.json", "data.yaml")  # A folder counts as whole once it has one of these.


@contextmanager
def staged_file(path: Path, inputs: Iterable[Path] = ()) -> Generator[Path]:
    """Yield a scratch path that replaces `path` when the block ends without an error."""
    refuse_inputs([path], inputs)
    with _scratch(path.parent) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextmanager
def staged_folder(folder: Path, inputs: Iterable[Path] = (), keep: bool = False) -> Generator[Path]:
    """Yield a scratch folder whose files replace those of the last run in `folder`.

    Files that Asbuilt did not write there are neither replaced nor removed.

    keep: leave those files of the last run that this one does not write again.
    """
    with _scratch(folder) as scratch:
        yield scratch
        new = [p.relative_to(scratch).as_posix() for p in scratch.rglob("*") if p.is_file()]
        new.sort(key=lambda name: name in _MARKERS)
        old = _listed(folder)
        refuse_inputs([folder / name for name in {*new, *old}], inputs)
        for name in sorted(set(new) - old):
            if (folder / name).exists():
                raise InputError(f"{folder / name}: would be overwritten; choose another folder")
        _write_listing(folder, [*new, *old])
        kept = old - set(new) if keep else set()
        for name in sorted(old - kept, key=lambda name: name not in _MARKERS):
            (folder / name).unlink(missing_ok=True)
        for name in new:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(folder / name)
        _write_listing(folder, [*new, *kept])


def unique_stems(paths: Sequence[Path]) -> list[str]:
    """Return each path's stem, with -2, -3 and so on added where an earlier path has it too."""
    reserved = {path.stem.casefold() for path in paths}
    taken: set[str] = set()
    stems = []
    for path in paths:
        stem, number = path.stem, 1
        while stem.casefold() in taken or (number > 1 and stem.casefold() in reserved):
            number += 1
            stem = f"{path.stem}-{number}"
        taken.add(stem.casefold())
        stems.append(stem)
    return stems


@contextmanager
def _scratch(parent: Path) -> Generator[Path]:
    """Yield an empty folder inside `parent`, where a move into place is atomic."""
    existed = parent.exists()
    try:
        parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".asbuilt-", dir=parent))
    except OSError as error:
        raise InputError(f"{parent}: cannot write into this folder: {error.strerror}") from error
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        if not existed:
            with suppress(OSError):
                parent.rmdir()  # Succeeds only if the job failed and left it empty.


def refuse_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise if writing one of `targets` would replace one of `inputs`."""
    sources = {Path(path).resolve() for path in inputs}
    for target in targets:
        if target.resolve() in sources:
            raise InputError(f"{target}: is an input and would be replaced; write somewhere else")


def _listed(folder: Path) -> set[str]:
    if not (folder / LISTING).exists():
        return set()
    names = json.loads((folder / LISTING).read_text("utf-8"))
    return {name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())}


def _write_listing(folder: Path, names: Iterable[str]) -> None:
    with staged_file(folder / LISTING) as scratch:
        scratch.write_text(json.dumps(sorted(set(names))), "utf-8")
