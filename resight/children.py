"""What resight's child processes inherit."""

import os
import sys

IMPORT_PATH = {"PYTHONPATH": os.pathsep.join(sys.path)}
"""This lets a child import what its parent can. It is read once, since OpenCV alters `sys.path`."""
