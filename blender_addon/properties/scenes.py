"""The panels' settings."""

import bpy

from .fields import choice, number, path, pointer, switch

_TASKS = {
    "filaments": ("Filaments", "Layers of printed concrete"),
    "steel": ("Steel", "Erected members against their IFC model"),
    "micrographs": ("Air Voids", "Air, aggregate and paste in micrographs of polished concrete"),
}
_MODEL_TIP = "A model.onnx from the Train panel. Empty uses the shipped model"


class Dataset(bpy.types.PropertyGroup):
    """A dataset to train on. Its name is its folder."""

    task: bpy.props.StringProperty()


class SceneSettings(bpy.types.PropertyGroup):
    cloud: pointer("Scan", poll=lambda self, target: target.asbuilt.kind == "CLOUD")
    model: pointer("Model", poll=lambda self, target: target.asbuilt.kind == "MODEL")
    picture: pointer("Picture", poll=lambda self, target: target.asbuilt.kind == "PICTURE")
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
    layer_height: number(
        "Layer Height (mm)", 0.0, 0, 1000, "The planned height of each layer. 0 is none", step=50
    )
    plan: path("Plan", "G-code, or a CSV file of nozzle heights, to compare the layers with")
    first_layer: number(
        "First Layer", 0, 0, 100_000, "The number of the lowest layer in view. 0 looks for the bed"
    )
    tolerance: number(
        "Tolerance (mm)", 0.0, 0, 1000, "On each layer's height. 0 is a tenth of it", step=10
    )
    total_tolerance: number(
        "In Total (mm)", 0.0, 0, 10_000, "On the accumulated error. 0 is half a layer", step=10
    )
    seen_from: choice(
        "Seen From", {"side": ("Side", "Gives layer heights"), "top": ("Top", "Gives bead widths")}
    )
    print_ifc: path("IFC", "The print's model. A copy of it gets the results as property sets")
    element: bpy.props.StringProperty(
        name="Element", description="The print's name or GUID in the IFC"
    )
    photo_scale: choice(
        "Photo Scale",
        {
            "none": ("None", "Measure in pixels"),
            "gsd": ("Pixel Size", "You know the length that one pixel covers"),
            "points": ("Two Points", "You know the distance between two pixels"),
            "marker": ("ArUco Marker", "A printed marker lies on the wall"),
        },
    )
    photo_gsd: number("mm a Pixel", 0.2, 1e-4, 100, precision=4, step=1)
    photo_points: bpy.props.IntVectorProperty(
        name="Pixels", description="x and y of two points, from the top left", size=4, min=0
    )
    photo_distance: number("Distance (mm)", 100.0, 0.01, 1e6, "Between the two points", step=100)
    photo_marker: number("Side (mm)", 50.0, 0.1, 10_000, "Of the marker's black square", step=100)
    micrographs_model: path("Model", "A model.onnx from the Train panel, made for your surfaces")
    masks: path("Or Masks", "A folder of class masks named as the images are", folder=True)
    um_per_px: number("Scale (µm/px)", 0.0, 0, 1000, "0 gives only the percentages", step=10)
    paste_percent: number("Paste (%)", 0.0, 0, 100, "From the mix. 0 measures it", step=100)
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
    tolerances: path("Own Limits", "A CSV file whose rows replace the shipped tolerances")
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
            "micrographs": ("Micrographs", "Random polished sections of concrete"),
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
    recipe: path("Recipe", "A TOML file of the generator's ranges, or the name of a preset")
    extras: switch("Depth, Normals, Cameras", False, "Write these too, for each image")
    datasets: bpy.props.CollectionProperty(type=Dataset)
    train_task: choice("Learn", _TASKS | {"objects": ("Own Objects", "Your scene's classes")})
    start: choice(
        "Start From",
        {
            "shipped": ("Shipped Model", "Fine-tune Asbuilt's own U-Net"),
            "unet": ("New U-Net", "With a general encoder, which is downloaded once"),
            "yolo": ("New YOLO11", "With Ultralytics' weights, which are downloaded once"),
        },
    )
    epochs: number("Epochs", 20, 1, 10_000, "Passes over the images")
    trained: path("Trained", "The folder of the last training", folder=True)
