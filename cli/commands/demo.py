"""`asbuilt demo`."""

from pathlib import Path

from ... import jobs
from ..app import Output, app
from ..terminal import showing_progress
from .filaments import describe


@app.command()
def demo(output: Output = Path("asbuilt-demo")) -> None:
    """Run every inspection on small simulated samples."""
    with showing_progress():
        done = jobs.demo(output)
    print("All samples are simulated.")
    for record in done["filaments"]["inputs"]:
        print(f"{record['file']}: {describe(record)}")
    counts = ", ".join(f"{n} {verdict}" for verdict, n in done["steel"]["summary"].items() if n)
    print(f"hall.laz: {len(done['steel']['members'])} members: {counts}.")
    for record in done["micrographs"]["inputs"]:
        print(f"{record['file']}: {record['air_percent']:.1f} % air.")
    print(*filter(None, [done["note"], "Open:"]), sep="\n")
    print(*(f"  {path}" for path in done["open"]), sep="\n")
