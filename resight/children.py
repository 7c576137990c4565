"""What resight's child processes inherit."""

import os
import sys

IMPORT_PATH = {"PYTHONPATH": os.pathsep.join(sys.path)}
"""Lets a child import what this process can. Taken once, since OpenCV alters `sys.path` while it loads."""
