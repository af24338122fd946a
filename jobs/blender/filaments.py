"""The result of a filament inspection, as the panel lists it."""

import numpy as np

from ...formats.results import Json

_PLAN = {
    "mean_deviation_percent": "Mean deviation {:+.1f} %",
    "accumulated_error_mm": "Accumulated error {:+.1f} mm",
    "next_nozzle_height_mm": "Next nozzle height {:.1f} mm",
}


def listing(record: Json) -> Json:
    """Return a summary of one input, and a row for each defect and each filament."""
    filaments, defects = record["filaments"], record["defects"]
    measure = "width" if any("width_mm" in filament for filament in filaments) else "height"
    in_pixels = record["kind"] == "photo" and all(f[f"{measure}_mm"] is None for f in filaments)
    unit = "px" if in_pixels else "mm"
    sizes = [size for f in filaments if (size := f[f"{measure}_{unit}"]) is not None]
    words = [_count(len(filaments), "filament")] if filaments else []
    words += [f"median {measure} {np.median(sizes):.2f} {unit}"] if sizes else []
    words += [_count(len(defects), "defect")] if defects else []
    summary = [", ".join(words) + "." * bool(words), *_plan(record["plan"]), record["note"]]
    layers = [_filament(filament, measure, unit) for filament in reversed(filaments)]  # Top first.
    return {
        "findings": [*map(_defect, defects), *layers],
        "summary": "\n".join(filter(None, summary)),
    }


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _plan(plan: Json | None) -> list[str]:
    if plan is None:
        return []
    lines = [form.format(plan[key]) for key, form in _PLAN.items() if plan[key] is not None]
    return [f"Heights against the plan: {plan['verdict']}.", *lines, plan["note"]]


def _filament(filament: Json, measure: str, unit: str) -> Json:
    size, low, high = (filament[f"{measure}{part}_{unit}"] for part in ("", "_low", "_high"))
    row = {"label": filament["id"], "name": f"Filament {filament['id']}"}
    if size is None:
        reason = filament["status"].replace("_", " ")
        return row | {"value": f"no {measure}", "details": f"No {measure}: {reason}."}
    details = f"Nine tenths of it measure {low:.1f} to {high:.1f} {unit}."
    if filament.get("deviation_mm") is not None:
        details += " It is {deviation_mm:+.2f} mm off its plan: {verdict}.".format(**filament)
        row["verdict"] = filament["verdict"]
    details += " It is broken." * filament["broken"]
    return row | {"value": f"{size:.2f} {unit}", "details": details}


def _defect(defect: Json) -> Json:
    extent, kind = defect["extent_mm"], defect["kind"].capitalize()
    return {
        "label": defect["filament"],
        "name": f"{kind} in {defect['filament']}",
        "value": "" if extent is None else f"{extent:.0f} mm",
        "details": f"{kind} in filament {defect['filament']}"
        + ("." if extent is None else f", {extent:.0f} mm long."),
        "place": [defect["position"], (extent or 0) / 1000],
    }
