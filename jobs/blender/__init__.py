"""What the Blender extension asks of the engine: arrays for the scene, files from it."""
