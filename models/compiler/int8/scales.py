"""Chooses the scales of activations and rounds weights, for every kind of layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import openvino
from openvino import opset13

from resight.models.arrays import Array
from resight.models.runtime import core

TOP = 255
"""An activation becomes a whole number from zero to this."""
_NARROWEST = 0.5
"""A channel that the calibration barely stirred still gets this share of the median range."""
_TINY = 1e-12


@dataclass(frozen=True)
class Ranges:
    """Each array has a value for every channel of a tensor. Every range includes zero."""

    low: Array
    high: Array
    mean: Array


def measure_ranges(
    model: openvino.Model, channel_axes: Mapping[openvino.Output, int], calibration: Sequence[Sequence[Array]]
) -> dict[openvino.Output, Ranges]:
    probe = openvino.Model(list(channel_axes), model.get_parameters())
    options = {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    request = core().compile_model(probe, "CPU", options).create_infer_request()
    seen: dict[openvino.Output, list[Array]] = {tensor: [] for tensor in channel_axes}
    for inputs in calibration:
        outputs = request.infer(list(inputs), share_outputs=True).to_tuple()
        for (tensor, axis), values in zip(channel_axes.items(), outputs, strict=True):
            others = tuple(other for other in range(values.ndim) if other != axis)
            seen[tensor].append(np.stack([values.min(others), values.max(others), values.mean(others)]))
    ranges = {}
    for tensor, rows in seen.items():
        lows, highs, means = np.stack(rows, axis=1)
        ranges[tensor] = Ranges(lows.min(0, initial=0), highs.max(0, initial=0), means.mean(0))
    return ranges


def channel_steps(ranges: Ranges, weights: Sequence[Array]) -> tuple[Array, Array]:
    """Return the value of one step in each channel, and the whole number that stands for zero there.

    A step is folded into the weights that read its channel, so a step that suits a channel alone makes those
    weights uneven. As in SmoothQuant (Xiao et al. 2023), the two share that unevenness equally.
    """
    widths = ranges.high - ranges.low
    widths = widths.clip(min=_NARROWEST * np.median(widths) + _TINY)
    peaks = np.vstack([np.abs(each).reshape(*each.shape[:2], -1).max(2) for each in weights])
    weight_widths = (peaks / (peaks.max(1, keepdims=True) + _TINY)).max(0).clip(min=1e-3)
    balanced = np.sqrt(widths / weight_widths)
    return balanced * (widths / balanced).max() / TOP, np.round(-ranges.low / widths * TOP)


def rounded(weights: Array, bits: int = 8) -> tuple[openvino.Node, Array]:
    """Round weights to int8, with a scale for each output. Return them as a node, and as its value."""
    top = 2 ** (bits - 1) - 1
    scales = np.abs(weights).max(tuple(range(1, weights.ndim)), keepdims=True) / top + _TINY
    whole = np.round(weights / scales)
    stored = opset13.convert(opset13.constant(whole.astype(np.int8)), np.float32)
    return opset13.multiply(stored, scales.astype(np.float32)), whole * scales


def along(values: Array | float, axis: int, rank: int) -> Array:
    """Shape a value for each channel, or one for all, to be broadcast over a tensor."""
    return np.asarray(values, np.float32).reshape([-1 if each == axis else 1 for each in range(rank)])


def readers(tensor: openvino.Output) -> list[openvino.Node]:
    return [port.get_node() for port in tensor.get_target_inputs()]


def constant_of(node: openvino.Node, kind: str) -> Array | None:
    """Return the second input of a node, if the node is of this kind and that input is a constant."""
    if node.get_type_name() != kind:
        return None
    operand = node.input_value(1).get_node()
    return np.asarray(operand.data) if operand.get_type_name() == "Constant" else None
