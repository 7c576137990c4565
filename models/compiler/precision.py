"""Compiles a part in the lowest precision that gives torch's results on this machine."""

import platform
from pathlib import Path

import numpy as np
import openvino
import torch

from resight.errors import ModelError
from resight.models.arrays import Array
from resight.models.compiler.blueprint import Part
from resight.models.recipe import Build
from resight.models.runtime import Network, core
from resight.settings.vision import Precision

TOLERANCES: dict[Precision, float] = {"int8": 0.08, "half": 0.02, "float32": 0.001}
"""The largest `disagreement` accepted, from the fastest precision to the safest."""
CALIBRATION_INPUTS = 21
CHECK_INPUTS = 3


def build(part: Part, file: Path, lowest: Precision) -> Build:
    """Write the part to `file`. Low precision is silently wrong on some processors, so each is checked."""
    checks = part.inputs(CHECK_INPUTS, 1)  # not those that set the int8 scales
    expected = [[output.numpy() for output in part.module(*inputs)] for inputs in checks]
    model = _converted(part, checks[0])

    for precision in _ladder(part, lowest):
        openvino.save_model(_quantised(model, part) if precision == "int8" else model, file, False)
        network = Network(file, precision, cores=1)
        found = [network(*(tensor.numpy() for tensor in inputs)) for inputs in checks]
        error = max(
            disagreement(np.concatenate(ours), np.concatenate(torchs))
            for ours, torchs in zip(zip(*found, strict=True), zip(*expected, strict=True), strict=True)
        )
        for blob in file.parent.glob("*.blob"):
            blob.unlink()
        if error <= TOLERANCES[precision]:
            return Build(precision=precision, error=error)
    raise ModelError(f"even in float32, its {file.stem} differs from torch's by {error:.3f}")


def disagreement(found: Array, expected: Array) -> float:
    """One minus the cosine between two outputs, leaving out what is the same for every input and place."""
    common = expected.reshape(-1, expected.shape[-1]).mean(0)
    ours, torchs = ((output - common).ravel().astype(np.float64) for output in (found, expected))
    if not np.isfinite(ours).all():
        return 1.0
    return float(1 - (ours @ torchs + 1e-6) / (np.linalg.norm(ours) * np.linalg.norm(torchs) + 1e-6))


def _converted(part: Part, example: tuple[torch.Tensor, ...]) -> openvino.Model:
    axes = dict.fromkeys(part.free_axes, torch.export.Dim.DYNAMIC)
    program = torch.export.export(part.module, example, dynamic_shapes=[axes] * len(example))
    shapes = [[-1 if axis in axes else size for axis, size in enumerate(tensor.shape)] for tensor in example]
    return openvino.convert_model(program, input=shapes)


def _ladder(part: Part, lowest: Precision) -> list[Precision]:
    offered = {
        # OpenVINO's Arm kernels gain nothing from int8.
        "int8": bool(part.int8) and platform.machine() == "x86_64",
        "half": core().get_property("CPU", "INFERENCE_PRECISION_HINT") != openvino.Type.f32,
        "float32": True,
    }
    ladder = list(TOLERANCES)
    return [precision for precision in ladder[ladder.index(lowest) :] if offered[precision]]


def _quantised(model: openvino.Model, part: Part) -> openvino.Model:
    import nncf

    matrices = part.int8 == "matrices"
    in_float = ["ScaledDotProductAttention", "Convolution" if matrices else "MatMul"]
    calibration = [[tensor.numpy() for tensor in inputs] for inputs in part.inputs(CALIBRATION_INPUTS, 0)]
    return nncf.quantize(
        model,
        nncf.Dataset(calibration),
        model_type=nncf.ModelType.TRANSFORMER if matrices else None,
        ignored_scope=nncf.IgnoredScope(types=in_float, validate=False),
    )
