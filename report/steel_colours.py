"""The colour of each member's verdict, the same in reports and in Blender."""

VERDICT_COLOURS = {
    "fail": "#dc2626",
    "missing": "#9333ea",
    "undecided": "#f59e0b",
    "hidden": "#9ca3af",
    "pass": "#16a34a",
}
