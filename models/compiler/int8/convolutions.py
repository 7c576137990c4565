"""Quantises the maps of a convolutional network, so that they stay in bytes from layer to layer."""

import numpy as np
import openvino
from openvino import opset13

from resight.models.compiler.int8.scales import (
    TOP,
    Ranges,
    along,
    channel_steps,
    constant_of,
    readers,
    rounded,
)


def maps_to_quantise(model: openvino.Model) -> list[openvino.Output]:
    """List the maps that convolutions read, and the shortcuts that are added to a residual block's result."""
    maps = []
    for node in model.get_ordered_ops():
        if _is_convolution(node):
            source = node.input_value(0)
            is_pooled = source.get_node().get_type_name() == "MaxPool"
            maps.append(source.get_node().input_value(0) if is_pooled else source)
        elif node.get_type_name() == "Add" and all(map(_is_convolved, node.input_values())):
            maps.append(node.input_value(1))
    return list(dict.fromkeys(maps))


def quantise(map_: openvino.Output, ranges: Ranges) -> None:
    """Round a map, and the weights of the convolutions that read it."""
    ports = map_.get_target_inputs()
    pooled = [node.output(0) for node in readers(map_) if node.get_type_name() == "MaxPool"]
    layers = [node for source in (map_, *pooled) for node in readers(source) if _is_convolution(node)]
    weights = [np.asarray(layer.input_value(1).get_node().data) for layer in layers]

    peak = float(max(ranges.high.max(), -ranges.low.min())) or 1.0
    low = -peak * 128 / 127 if ranges.low.any() else 0.0
    highs = np.array([peak])
    if not low and len(layers) == len(ports) and not pooled:
        # Only a convolution can undo a scale for each channel, by its weights.
        highs = TOP * channel_steps(ranges, weights)[0]
    limits = (along(limit, 1, 4) for limit in (low, highs, low, peak))
    in_bytes = opset13.fake_quantize(map_, *limits, TOP + 1).output(0)
    for port in ports:
        port.replace_source_output(in_bytes)

    gains = highs / peak
    for layer, exact in zip(layers, weights, strict=True):
        scaled = exact * along(gains, 1, 4)
        # Without VNNI, two products must fit in 16 bits. ReLU's sparse maps do, and bright pictures do not.
        node, values = rounded(scaled, bits=7 if low else 8)
        layer.input(1).replace_source_output(node.output(0))
        # Rounding shifts each output's mean, and the bias takes that back.
        shift = (scaled - values).sum((2, 3)) @ (ranges.mean / gains)
        for reader in readers(layer.output(0)):
            if (bias := constant_of(reader, "Add")) is not None:
                reader.input(1).replace_source_output(opset13.constant(bias + along(shift, 1, 4)).output(0))


def _is_convolution(node: openvino.Node) -> bool:
    weights = constant_of(node, "Convolution")
    return weights is not None and weights.ndim == 4


def _is_convolved(map_: openvino.Output) -> bool:
    """Say whether a map comes straight from a convolution and its bias."""
    node = map_.get_node()
    return constant_of(node, "Add") is not None and _is_convolution(node.input_value(0).get_node())
