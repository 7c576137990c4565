"""Compiles a part in the lowest precision that gives torch's results on this machine."""

import platform
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import openvino

from resight.errors import ModelError
from resight.models import trial
from resight.models.arrays import Array
from resight.models.compiler.int8 import quantised
from resight.models.recipe import Int8Layers, PartBuild
from resight.models.runtime import Network, core
from resight.settings.vision import Precision

TOLERANCES: dict[Precision, float] = {"int8": 0.08, "half": 0.02, "float32": 0.001}
"""Each precision may show this much `disagreement`. They are listed from the fastest to the safest."""


@dataclass(frozen=True)
class Draft:
    """A draft is one part of a network in float32, with inputs to quantise and check it."""

    file: Path
    int8: tuple[Int8Layers, ...]
    calibration: list[list[Array]]
    """The ranges of these inputs set the int8 scales."""
    checks: list[list[Array]]
    """For these other inputs it must give `expected`, as torch does."""
    expected: list[list[Array]]


def build(draft: Draft, file: Path, lowest: Precision) -> PartBuild:
    """Write the part to `file`. Low precision is silently wrong on some processors, so each is checked."""
    model, expected = core().read_model(draft.file), draft.expected
    for precision in _ladder(draft, lowest):
        lowered = quantised(model, draft.int8, draft.calibration) if precision == "int8" else model
        openvino.save_model(lowered, file, False)
        network = Network(file, precision, cores=1)
        found = [network(*inputs) for inputs in draft.checks]
        error = max(
            disagreement(np.concatenate(ours), np.concatenate(torchs))
            for ours, torchs in zip(zip(*found, strict=True), zip(*expected, strict=True), strict=True)
        )
        trial.record(file, draft.checks[0], found[0])
        for blob in file.parent.glob("*.blob"):
            blob.unlink()
        if error <= TOLERANCES[precision]:
            return PartBuild(precision=precision, error=error)
    raise ModelError(f"even in float32, its {file.stem} differs from torch's by {error:.3f}")


def disagreement(found: Array, expected: Array) -> float:
    """Return one minus the cosine of two outputs, without what is the same for every input and place."""
    common = expected.reshape(-1, expected.shape[-1]).mean(0)
    ours, torchs = ((output - common).ravel().astype(np.float64) for output in (found, expected))
    if not np.isfinite(ours).all():
        return 1.0
    return float(1 - (ours @ torchs + 1e-6) / (np.linalg.norm(ours) * np.linalg.norm(torchs) + 1e-6))


def _ladder(draft: Draft, lowest: Precision) -> list[Precision]:
    offered = {
        # OpenVINO's Arm kernels gain nothing from int8.
        "int8": bool(draft.int8) and platform.machine() == "x86_64",
        "half": core().get_property("CPU", "INFERENCE_PRECISION_HINT") != openvino.Type.f32,
        "float32": True,
    }
    ladder = list(TOLERANCES)
    return [precision for precision in ladder[ladder.index(lowest) :] if offered[precision]]
