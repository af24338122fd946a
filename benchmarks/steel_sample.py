"""Make the demo's simulated hall: `assets/hall.ifc` and `assets/hall.laz`.

python benchmarks/steel_sample.py
"""

import numpy as np

from asbuilt.assets import ASSETS
from asbuilt.formats.clouds import write_cloud
from asbuilt.formats.ifc import write_design
from asbuilt.geometry.cloud import Cloud
from asbuilt.geometry.filters import voxel_sample
from asbuilt.synth.scanner import Scanner
from asbuilt.synth.steel.erection import Faults
from asbuilt.synth.steel.hall import Hall, build_hall
from asbuilt.synth.steel.survey import survey


def main() -> None:
    design = build_hall(Hall(bays=2, bay=5.0, span=10.0, height=4.5, rafter="IPE300"))
    faults = Faults(hidden=0, severity=0.7)
    cloud, labels, truth = survey(design, Scanner(0.14, 1.5), 5, faults, np.random.default_rng(2))
    # The floor and the clutter are thinned most, so that the file stays small.
    kept = [
        rows[voxel_sample(cloud.points[rows], size)]
        for rows, size in ((np.flatnonzero(labels), 0.018), (np.flatnonzero(labels == 0), 0.1))
    ]
    points = cloud.points[np.sort(np.concatenate(kept))]
    write_cloud(ASSETS / "hall.laz", Cloud(points.round(3)))
    write_design(ASSETS / "hall.ifc", design)
    for member in truth:
        if member["fault"]:
            print(member["mark"], member["fault"], member["profile"])


if __name__ == "__main__":
    main()
