"""`asbuilt tune`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError, require
from ..formats.output import refuse_inputs, staged_file
from ..formats.results import Json, plain
from ..report.tables import write_csv
from .inputs import Paths, check_positive
from .training import Options, Run, open_datasets

SCHEMA = 1
_TUNED = ("learning_rate", "momentum", "weight_decay", "batch")


def tune(
    datasets: Paths,
    output: Path | str,
    *,
    trials: int = 20,
    task: str | None = None,
    arch: str | None = None,
    init: Path | str | None = None,
    preset: str | None = None,
    network: str | None = None,
    size: int | None = None,
    epochs: int = 5,
    steps: int | None = None,
    device: str | None = None,
    resume: bool = False,
    seed: int = 0,
) -> Json:
    """Search the learning rate, momentum, weight decay and batch for the least validation loss.

    Writes `best.json`, `trials.csv` and the best trial's `model.onnx`. The first trial has the
    preset's own settings. See `train` for the options.

    resume: keep the trials in `output/study.log`, and add to them until there are `trials`.
    """
    options = Options(**{k: v for k, v in locals().items() if k in Options.__annotations__})
    check_positive("--trials", trials)
    require("optuna", "train")
    import optuna

    sets, folder = open_datasets(datasets), Path(output)
    baseline = Run(sets, options)
    if not any(source.val for source in baseline.trainer.plan.sources):
        raise InputError(f"{sets[0].root}: has too few images to hold any out, as tuning must")
    refuse_inputs([folder / "model.onnx"], filter(None, [baseline.start_file]))
    if baseline.from_scratch_instead:
        options = replace(options, init="scratch")
    usual = {name: baseline.settings()[name] for name in _TUNED}
    study = _open_study(folder, [baseline.trainer.fingerprint(), epochs, steps], resume, seed)
    if not _ended(study):
        study.enqueue_trial(usual)
    while (done := len(_ended(study))) < trials:
        trial = study.ask()
        run = Run(sets, replace(options, **_suggest(trial, usual)))
        run.trainer.title = f"Trial {done + 1} of {trials}, epoch"
        loss = _try(run, trial)
        if loss is not None and all(loss < t.value for t in _completed(study)):
            run.export(folder / "model.onnx")
        study.tell(trial, loss, optuna.trial.TrialState.PRUNED if loss is None else None)
    if not _completed(study):
        raise InputError("every trial diverged")
    return _write_results(folder, study)


def _open_study(folder: Path, identity: list[Any], resume: bool, seed: int) -> Any:
    import optuna
    from optuna.storages import JournalStorage, journal

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    log = folder / "study.log"
    if log.exists() and not resume:
        raise InputError(f"{log}: holds earlier trials; give --resume, or another folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = journal.JournalFileOpenLock(str(log))  # The default needs links, which Windows lacks.
    study = optuna.create_study(
        storage=JournalStorage(journal.JournalFileBackend(str(log), lock)),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=2),
        study_name="asbuilt",
        load_if_exists=True,
    )
    if study.user_attrs.get("identity", identity) != identity:
        raise InputError(f"{log}: resume with the datasets and options that the search began with")
    study.set_user_attr("identity", identity)
    # A resumed search must not draw its first settings again.
    study.sampler = optuna.samplers.TPESampler(n_startup_trials=5, seed=seed + len(study.trials))
    return study


def _suggest(trial: Any, usual: Json) -> Json:
    rate, batch = usual["learning_rate"], usual["batch"]
    return {
        "learning_rate": trial.suggest_float("learning_rate", rate / 10, rate * 10, log=True),
        "momentum": trial.suggest_float("momentum", 0.7, 0.98),
        "weight_decay": trial.suggest_float("weight_decay", 1e-5, 0.1, log=True),
        "batch": trial.suggest_int("batch", max(batch // 2, 2), 2 * batch, log=True),
    }


def _try(run: Run, trial: Any) -> float | None:
    """Return the best validation loss, or None if the trial diverges or falls behind."""
    from ..train.loop import DivergedError

    try:
        for row in run.trainer.epochs():
            trial.report(row["val_loss"], int(row["epoch"]))
            if row["epoch"] < run.task.epochs and trial.should_prune():
                return None
    except DivergedError:
        return None
    return run.trainer.best_row["val_loss"]


def _ended(study: Any) -> list[Any]:
    return [trial for trial in study.trials if trial.state.is_finished()]


def _completed(study: Any) -> list[Any]:
    return [trial for trial in study.trials if trial.state.name == "COMPLETE"]


def _write_results(folder: Path, study: Any) -> Json:
    ended = _ended(study)
    rows = [
        [number, trial.state.name.lower(), trial.value, *map(trial.params.get, _TUNED)]
        for number, trial in enumerate(ended, 1)
    ]
    with staged_file(folder / "trials.csv") as scratch:
        write_csv(scratch, ["trial", "state", "val_loss", *_TUNED], rows)
    best = study.best_trial
    number = [trial.number for trial in ended].index(best.number) + 1
    summary = {
        "trial": number,
        "trials": len(ended),
        "val_loss": best.value,
        "settings": best.params,
    }
    with staged_file(folder / "best.json") as scratch:
        scratch.write_text(json.dumps(plain({"schema": SCHEMA} | summary), indent=1), "utf-8")
    return {"model": str(folder / "model.onnx")} | summary
