"""Pins, compiles and runs the neural networks."""

import os

# OpenVINO and the hub client report usage unless told not to before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# This limit binds only oneDNN. OpenVINO must share it, or it asks oneDNN for kernels that are switched off.
if _limit := os.environ.get("ONEDNN_MAX_CPU_ISA"):
    os.environ.setdefault("OV_CPU_MAX_ISA", _limit)
