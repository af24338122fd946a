"""Runs inside Blender: each line of input names a check, which starts from the startup file."""

import importlib
import json
import sys
import traceback
from pathlib import Path

import bpy

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).parent))
if not bpy.app.binary_path:  # The application has the zip installed instead.
    importlib.import_module("asbuilt").register()

for line in sys.stdin:
    name, inputs, folder = json.loads(line)
    module, function = name.split(".")
    try:
        bpy.ops.wm.read_homefile(use_factory_startup=True)
        bpy.context.scene.asbuilt.output = f"{folder}/output"
        getattr(importlib.import_module(module), function)(Path(inputs), Path(folder))
        print("CHECK PASSED", flush=True)
    except Exception:
        print(traceback.format_exc(), "CHECK FAILED", flush=True)
