"""`asbuilt synth filaments`."""

from ... import jobs
from ..app import Count, Output, Renderer, Seed, Size, Workers, print_dataset, synth_app
from ..terminal import showing_progress


@synth_app.command("filaments")
def synth_filaments(
    output: Output,
    count: Count,
    seed: Seed = 0,
    renderer: Renderer = "fast",
    size: Size = 512,
    workers: Workers = None,
) -> None:
    """Printed walls, as photos and as projected scans."""
    with showing_progress():
        summary = jobs.synth_filaments(
            output, count, seed=seed, renderer=renderer, size=size, jobs=workers
        )
    print_dataset(summary)
