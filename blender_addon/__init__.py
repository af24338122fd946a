"""The Blender side: panels, operators and Cycles rendering."""
