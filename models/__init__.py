"""Pins, compiles and runs the neural networks."""

import os

# OpenVINO, NNCF and the hub client report usage unless told not to before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
