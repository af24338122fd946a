"""The loop that every `synth` command shares: random scenes in, a dataset out.

Scenes collect in a hidden folder, where a run that was killed finds them again, and take the
place of the former dataset only when all are there.
"""

import hashlib
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from .. import progress
from ..errors import InputError, require
from ..formats.datasets import (
    MANIFEST,
    SPLITS,
    Sample,
    encode_sample,
    read_manifest,
    split_of,
    write_files,
    write_manifest,
)
from ..formats.output import LISTING, staged_folder
from ..formats.recipes import recipe_text, recipe_values
from ..formats.results import Json, plain, version
from ..report.dataset import write_overview
from ..synth.cycles import cycles_device, render_cycles
from ..synth.scene import Renderer
from .pool import check_workers, core_count, spread

MAX_SAMPLES = 10_000_000
SIZES = range(32, 4097)
EXTRAS = ("depth", "normals", "cameras")
_PIXELS_PER_WORKER = 1 << 20  # Fewer do not repay the start of a process.
_DONE = "done.txt"  # A line for each scene whose files are whole.


@dataclass(frozen=True)
class Generator:
    """A source of samples.

    make: returns so many samples of one random scene. It keeps no state from call to call, and
        must pickle, as a module's function or a `partial` of one does.
    views: the most samples that one scene gives. They all go into the same split.
    recipe: what `make` draws from, to be stored with the set.
    """

    task: str
    classes: Sequence[str]
    make: Callable[[np.random.Generator, int], list[Sample]]
    views: int = 1
    recipe: Any = None


def choose_renderer(name: str, size: int) -> Renderer:
    """Return the "fast" or "cycles" renderer, after checking that it can make `size` px images."""
    if size not in SIZES:
        raise InputError(f"--size must be from {SIZES[0]} to {SIZES[-1]} px, not {size}")
    if name == "fast":
        require("embreex", "synth")
        from ..synth.fast import render_fast

        return render_fast
    if name == "cycles":
        return render_cycles
    raise InputError(f'--renderer must be "fast" or "cycles", not "{name}"')


def check_extras(extras: Iterable[str] | str | None) -> tuple[str, ...]:
    """Return the names among `EXTRAS` that words such as "depth,normals" or "all" ask for."""
    text = extras if isinstance(extras, str) else ",".join(extras or ())
    words = set(text.lower().replace(",", " ").split())
    if unknown := words - {*EXTRAS, "all"}:
        raise InputError(f'--extras takes {", ".join(EXTRAS)} or all, not "{min(unknown)}"')
    return tuple(name for name in EXTRAS if words & {name, "all"})


def scene_index(rng: np.random.Generator) -> int:
    """Return the number of the scene for which `Generator.make` was given `rng`."""
    return int(rng.bit_generator.seed_seq.entropy[1])  # pyright: ignore


def generate_dataset(
    generator: Generator,
    output: Path,
    count: int,
    seed: int,
    jobs: int | None,
    settings: Json,
    inputs: Iterable[Path] = (),
    *,
    shard: str | None = None,
    scheduler: str | None = None,
) -> Json:
    """Write `count` samples, or one shard of them, and return the number in each split.

    A sample depends only on the recipe, `settings`, the content of `inputs`, the seed and its
    index. A call with the same of these goes on where a killed one stopped.
    """
    if not 1 <= count <= MAX_SAMPLES:
        raise InputError(f"-n must be from 1 to {MAX_SAMPLES:,}, not {count}")
    if seed < 0:
        raise InputError("--seed cannot be negative")
    check_workers(jobs)
    inputs, (part, parts) = list(inputs), _parse_shard(shard)
    scenes = list(enumerate(_share_out(count, generator.views)))[part - 1 :: parts]
    if not scenes:
        raise InputError(f"--shard {shard} is empty: {count} samples make too few scenes")
    provenance = {"synthetic": True, "count": count, "seed": seed} | settings
    if settings.get("renderer") == "cycles":
        jobs = jobs or 1  # Cycles uses every core itself.
        provenance["device"] = "the cluster" if scheduler else cycles_device()
    if generator.recipe is not None:
        provenance["recipe"] = recipe_values(generator.recipe)
    provenance["id"] = _identity(generator, provenance, inputs)
    if parts > 1:
        provenance["shards"] = {"of": parts, "present": [part]}

    pixels = count // parts * max(settings.get("size") or 0, 256) ** 2
    workers = jobs or min(core_count(), pixels // _PIXELS_PER_WORKER)
    work = output / f".unfinished-{provenance['id']}-{part}-of-{parts}"
    with _claimed(work):
        _make_scenes(generator, seed, scenes, work, workers, scheduler)
        progress.report("Finishing the dataset")
        with FileLock(output / ".asbuilt-lock"):  # Shards may share the folder.
            _publish(generator, work, output, provenance, inputs)
    _clear_abandoned(output, provenance["id"])
    sizes: Counter[str] = Counter()
    for index, views in scenes:
        sizes[split_of(index)] += views
    summary = {"dataset": str(output)} | {split: sizes[split] for split in SPLITS}
    return summary | {key: provenance[key] for key in ("device", "shards") if key in provenance}


def _parse_shard(shard: str | None) -> tuple[int, int]:
    """Return i from 1 to n, and n. Shard 0 is shard n, so either way of counting covers the set."""
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", shard or "1/1")
    if not found or int(found[1]) > int(found[2]) or not int(found[2]):
        raise InputError(f'--shard must be like 2/8, the second of eight, not "{shard}"')
    return int(found[1]) or int(found[2]), int(found[2])


def _share_out(count: int, views: int) -> list[int]:
    """Return each scene's number of samples. The first ten give one, to fill every split early."""
    single = min(count, 10)
    whole, rest = divmod(count - single, views)
    return [1] * single + [views] * whole + [rest] * (rest > 0)


def _identity(generator: Generator, provenance: Json, inputs: list[Path]) -> str:
    """Return a short hash of all that the samples depend on."""
    settings = {key: value for key, value in provenance.items() if key != "device"}
    facts = [version(), generator.task, list(generator.classes), settings]
    digest = hashlib.sha256(json.dumps(plain(facts), sort_keys=True).encode())
    for path in inputs:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


@contextmanager
def _claimed(work: Path) -> Iterator[None]:
    """Hold the folder of unfinished scenes, and remove it after success or if it has none."""
    output = work.parent
    if (output / MANIFEST).exists() and not (output / LISTING).exists():
        raise InputError(f"{output / MANIFEST}: would be overwritten; choose another folder")
    try:
        work.mkdir(parents=True, exist_ok=True)
        lock = FileLock(work / "lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"{output}: another run is writing this very dataset") from error
    except OSError as error:
        raise InputError(f"{output}: cannot write into this folder: {error.strerror}") from error
    try:
        with lock:
            yield
    except BaseException:
        if not (work / "set").exists():
            shutil.rmtree(work, ignore_errors=True)
        raise
    shutil.rmtree(work, ignore_errors=True)


def _clear_abandoned(output: Path, identity: str) -> None:
    """Remove what killed runs with other settings have left."""
    for work in output.glob(".unfinished-*"):
        if identity not in work.name:
            with suppress(OSError):  # As when that run is still alive, and holds its lock.
                with FileLock(work / "lock", timeout=0):
                    (work / _DONE).unlink(missing_ok=True)  # First, so that nothing resumes.
                shutil.rmtree(work)


def _make_scenes(
    generator: Generator,
    seed: int,
    scenes: list[tuple[int, int]],
    work: Path,
    workers: int,
    scheduler: str | None,
) -> None:
    """Write the scenes that `work` lacks. Workers return bytes, so they need no shared disk."""
    with (work / _DONE).open("a+", encoding="utf-8") as log:
        log.seek(0)
        done = set(re.findall(r"<(\d+)>", log.read()))  # A number that was cut short has no ">".
        missing = [scene for scene in scenes if str(scene[0]) not in done]
        made = spread(partial(_encode_scene, generator, seed), missing, workers, scheduler)
        progress.report("Generating samples", len(done) / len(scenes))
        for number, (index, files) in enumerate(made, len(done) + 1):
            write_files(work / "set", files)
            print(f"<{index}>", file=log, flush=True)
            progress.report("Generating samples", number / len(scenes))


def _encode_scene(
    generator: Generator, seed: int, scene: tuple[int, int]
) -> tuple[int, dict[str, bytes]]:
    index, count = scene
    # The last scene is made whole, so that its first samples are those of a larger set.
    samples = generator.make(
        np.random.default_rng([seed, index]), 1 if index < 10 else generator.views
    )
    files: dict[str, bytes] = {}
    for view, sample in enumerate(samples[:count]):
        files |= encode_sample(split_of(index), f"{index:06d}-{view}", sample)
    return index, files


def _publish(
    generator: Generator, work: Path, output: Path, provenance: Json, inputs: list[Path]
) -> None:
    """Replace the dataset in `output`, or add to it if it is other shards of the same."""
    ours = (output / LISTING).exists()
    former = read_manifest(output / MANIFEST)["asbuilt"] if ours else {}
    shards, others = provenance.get("shards", {}), former.get("shards", {})
    adding = bool(shards) and (former.get("id"), others.get("of")) == (
        provenance["id"],
        shards["of"],
    )
    if adding:
        shards["present"] = sorted({*shards["present"], *others["present"]})
    with staged_folder(output, inputs, keep=adding) as folder:
        # Links leave the scenes in `work` too, in case of a kill during the move.
        shutil.copytree(work / "set", folder, copy_function=_link, dirs_exist_ok=True)
        write_manifest(folder, generator.task, generator.classes, provenance)
        if generator.recipe is not None:
            (folder / "recipe.toml").write_text(recipe_text(generator.recipe), "utf-8")
        if not adding:
            write_overview(folder)
        elif len(shards["present"]) == shards["of"]:
            write_overview(folder, also=output)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # FAT and some network drives have no links.
        shutil.copyfile(source, target)
