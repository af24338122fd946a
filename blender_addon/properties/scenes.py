"""The panels' settings."""

import bpy

from .fields import choice, number, path, pointer, switch

_TASKS = {
    "filaments": ("Filaments", "Layers of printed concrete"),
    "steel": ("Steel", "Erected members against their IFC model"),
}
_MODEL_TIP = "A model.onnx from the Train panel. Empty uses the shipped model"


class SceneSettings(bpy.types.PropertyGroup):
    cloud: pointer("Scan", poll=lambda self, target: target.asbuilt.kind == "CLOUD")
    model: pointer("Model", poll=lambda self, target: target.asbuilt.kind == "MODEL")
    output: path(
        "Output Folder",
        "Where results, datasets and models go. Empty is a folder beside the saved .blend,"
        " or Asbuilt in your home folder",
        folder=True,
    )
    shown_millions: number(
        "Points Shown (M)",
        2.0,
        0.001,
        100,
        "Imports thin larger clouds to this many million. Inspection and export use every point",
    )

    # Cameras.
    gsd: number(
        "GSD (mm)",
        0.0,
        0,
        1000,
        "The length that one pixel covers. 0 suits it to the scan",
        step=10,
    )
    view: choice(
        "View",
        {
            "front": ("Front", "Facing the broad side of the bounding box"),
            "back": ("Back", "Facing the back of the bounding box"),
            "left": ("Left", "Facing the left of the bounding box"),
            "right": ("Right", "Facing the right of the bounding box"),
            "top": ("Top", "Looking down on the bounding box"),
            "sides": ("Four Sides", "One camera for each upright side of the bounding box"),
            "scanner": ("From Scanner", "From each scanner position towards the centroid"),
            "levelled": ("From Scanner, Levelled", "From each scanner position, horizontally"),
        },
    )
    lens: choice(
        "Lens",
        {
            "auto": ("Automatic", "A pinhole at a scanner, and otherwise orthographic"),
            "orthographic": ("Orthographic", "The same scale at every depth"),
            "pinhole": ("Pinhole", "Perspective"),
        },
    )
    colour: choice(
        "Colour",
        {
            "auto": ("Automatic", "What suits the scan"),
            "relief": ("Relief", "How far each pixel stands out from its surroundings"),
            "rgb": ("RGB", "The scan's own colours"),
            "intensity": ("Intensity", "The strength of each return"),
            "plane": ("Plane Distance", "Signed distance to a fitted plane"),
        },
    )
    sections: number("Planes", 5, 1, 100, "Section planes along each selected member")

    # Inspection.
    task: choice("Inspection", _TASKS)
    filaments_model: path("Model", _MODEL_TIP)
    steel_model: path("Model", _MODEL_TIP)
    photo_gsd: number("Photo Scale (mm/px)", 0.0, 0, 100, "0 measures in pixels", precision=4)
    photo_results: path("Results", "The folder of the last inspection of photos", folder=True)
    registration: choice(
        "Registration",
        {
            "auto": ("Automatic", "Find where the scan lies on the model"),
            "none": ("None", "The scan's file is in the model's coordinates"),
        },
    )
    control_points: path("Control Points", "A CSV file of surveyed points in scan and model")
    tolerance_class: choice(
        "Tolerances", {"1": ("Class 1", "EN 1090-2 class 1"), "2": ("Class 2", "The stricter one")}
    )
    portal: switch("Portal Frames", False, "Judge the columns' lean by the portal-frame rows")
    accept_best_fit: switch(
        "Accept Best Fit", False, "Judge column positions even though no survey fixes the scan"
    )
    label: number("Label", 1, 1, 65535, "The label that Assign gives")

    # Datasets and training.
    dataset: choice(
        "Content",
        {
            "filaments": ("Printed Walls", "Random walls, as photos and projected scans"),
            "steel": ("Steel", "Random sections or, with Cycles, pictures of members"),
            "scene": ("This Scene", "Your own objects, labelled by collection"),
        },
    )
    renderer: choice(
        "Renderer", {"fast": ("Fast", "A ray caster"), "cycles": ("Cycles", "Slower, more real")}
    )
    count: number("Images", 100, 1, 10_000_000, soft_max=10_000)
    size: number("Size (px)", 512, 32, 4096)
    seed: number("Seed", 0, 0, 2**30, "The same seed gives the same images")
    samples: number("Samples", 16, 1, 4096, "Cycles samples for each pixel")
    datasets: bpy.props.CollectionProperty(type=bpy.types.PropertyGroup)  # Named by their folders.
    epochs: number("Epochs", 20, 1, 10_000, "Passes over the images")
    fine_tune: switch(
        "Start from Shipped Model", True, "Else from a general encoder, which is downloaded once"
    )
