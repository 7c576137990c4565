"""Quantises a transformer's linear layers. Tokens are a batch of one × places × channels."""

from dataclasses import dataclass

import numpy as np
import openvino
from openvino import opset13

from resight.models.arrays import Array
from resight.models.compiler.int8.scales import (
    TOP,
    Ranges,
    along,
    channel_steps,
    constant_of,
    readers,
    rounded,
)
from resight.models.runtime import core

_ACTIVATION_FLOORS = {"Gelu": -0.17, "Relu": 0.0}


@dataclass(frozen=True)
class _Linear:
    weights: Array
    """Its axes are outputs and inputs."""
    bias: Array
    result: openvino.Output


def tokens_to_quantise(model: openvino.Model) -> list[openvino.Output]:
    """List what the linear layers read, in order. What no input affects is computed once, and is left."""
    nodes = model.get_ordered_ops()
    varying = {parameter.output(0) for parameter in model.get_parameters()}
    for node in nodes:
        if not varying.isdisjoint(node.input_values()):
            varying.update(node.outputs())
    read = (node.input_value(0) for node in nodes if _is_linear(node))
    return [tokens for tokens in dict.fromkeys(read) if tokens in varying]


class Quantiser:
    """Rewrites linear layers, as matrix products or as 1 × 1 convolutions. The results are the same."""

    def __init__(self, as_convolutions: bool) -> None:
        self._as_convolutions = as_convolutions
        self._products: dict[openvino.Output, openvino.Node] = {}
        """The tokens that each rewritten layer gives lead to the same values in the kernel's layout."""

    def quantise(self, tokens: openvino.Output, ranges: Ranges) -> None:
        """Rewrite the layers that read these tokens, with fixed scales."""
        layers = [_linear(node) for node in readers(tokens) if _is_linear(node)]
        steps, zeros = channel_steps(ranges, [layer.weights for layer in layers])
        # The two forms are equal. Each is the one that OpenVINO fuses with the step before it.
        if activated := self._activated(tokens):
            limits = (-zeros * steps, (TOP - zeros) * steps, 0, TOP)
            in_bytes = opset13.fake_quantize(activated, *map(self._per_channel, limits), TOP + 1)
        else:
            scaled = opset13.add(opset13.multiply(tokens, along(1 / steps, 2, 3)), along(zeros, 2, 3))
            in_bytes = self._in_kernel_layout(_whole_numbers(scaled), len(steps))
        for layer in layers:
            product, weights = self.multiply(in_bytes, layer.weights * steps)
            self._replace(layer, product, ranges.mean, weights @ (ranges.mean / steps + zeros))

    def quantise_by_token(self, tokens: openvino.Output, ranges: Ranges) -> None:
        """Rewrite them so that each token is stretched to fill a byte as it comes, and is never clipped."""
        layers = [_linear(node) for node in readers(tokens) if _is_linear(node)]
        steps, _ = channel_steps(ranges, [layer.weights for layer in layers])
        # An activation's values have a floor, and can use the whole byte. Others are centred in it.
        floor = _ACTIVATION_FLOORS.get(tokens.get_node().get_type_name())
        origin, zero = (0.0, TOP // 2 + 1) if floor is None else (floor, 0)
        values = self._activated(tokens) or self._in_kernel_layout(tokens, len(steps))
        values = opset13.multiply(opset13.add(values, np.float32(-origin)), self._per_channel(1 / steps))
        peaks = opset13.maximum(opset13.reduce_max(opset13.abs(values), [1], True), np.float32(1e-6))
        scales = opset13.multiply(peaks, np.float32(1 / (TOP - zero)))
        in_bytes = _whole_numbers(opset13.add(opset13.divide(values, scales), np.float32(zero)))
        for layer in layers:
            product, weights = self.multiply(in_bytes, layer.weights * steps)
            product = opset13.multiply(
                opset13.add(product, self._per_channel(-zero * weights.sum(1))), scales
            )
            self._replace(layer, product, ranges.mean, weights @ ((ranges.mean - origin) / steps))

    def multiply(self, in_bytes: openvino.Node, weights: Array) -> tuple[openvino.Node, Array]:
        """Return the product with the weights in int8, and the values that they were rounded to."""
        if not self._as_convolutions:
            node, values = rounded(weights)
            return opset13.matmul(in_bytes, node, False, True), values
        node, values = rounded(weights[..., None, None])
        return opset13.convolution(in_bytes, node, [1, 1], [0, 0], [0, 0], [1, 1]), values[..., 0, 0]

    def _replace(
        self, layer: _Linear, product: openvino.Node, mean_input: Array, mean_product: Array
    ) -> None:
        """The new bias gives the mean input its exact result, in spite of zero points and rounding."""
        bias = layer.bias + layer.weights @ mean_input - mean_product
        product = opset13.add(product, self._per_channel(bias))
        if self._as_convolutions:
            result = opset13.squeeze(opset13.transpose(product, [0, 2, 3, 1]), 1).output(0)
        else:
            result = opset13.unsqueeze(product, 0).output(0)
        self._products[result] = product
        layer.result.replace(result)

    def _activated(self, tokens: openvino.Output) -> openvino.Node | None:
        """If the tokens are the activation of a rewritten layer, return that in the kernel's layout."""
        source = tokens.get_node()
        if source.get_type_name() not in _ACTIVATION_FLOORS or source.input_value(0) not in self._products:
            return None
        activate = opset13.relu if source.get_type_name() == "Relu" else opset13.gelu
        return activate(self._products[source.input_value(0)], *source.get_attributes().values())

    def _in_kernel_layout(self, tokens: openvino.Node | openvino.Output, channels: int) -> openvino.Node:
        """Either layout has the channels on its second axis."""
        if self._as_convolutions:
            return opset13.transpose(opset13.reshape(tokens, [1, 1, -1, channels], False), [0, 3, 1, 2])
        return opset13.reshape(tokens, [-1, channels], False)

    def _per_channel(self, values: Array | float) -> Array:
        return along(values, 1, 4 if self._as_convolutions else 2)


def has_fast_kernel() -> bool:
    """Ask OpenVINO how it multiplies int8 matrices here.

    With AVX2 alone it takes a generic kernel that is slower than float32, while its convolutions stay fast.
    """
    rows = opset13.parameter([-1, 64], np.float32)
    product, _ = Quantiser(as_convolutions=False).multiply(_whole_numbers(rows), np.eye(64))
    compiled = core().compile_model(openvino.Model([product], [rows]), "CPU")
    compiled(np.zeros((64, 64), np.float32))  # a kernel is chosen when the shape is known
    nodes = compiled.get_runtime_model().get_ops()
    return any(node.get_rt_info()["primitiveType"].astype(str).startswith("brg") for node in nodes)


def _whole_numbers(values: openvino.Node) -> openvino.Node:
    low, high = np.float32(0), np.float32(TOP)
    return opset13.fake_quantize(values, low, high, low, high, TOP + 1)


def _is_linear(node: openvino.Node) -> bool:
    return (
        constant_of(node, "MatMul") is not None
        and node.get_attributes() == {"transpose_a": False, "transpose_b": True}
        and node.get_input_partial_shape(0).compatible(openvino.PartialShape([1, -1, -1]))
    )


def _linear(product: openvino.Node) -> _Linear:
    """Gather a product, and the shifts and scales of its outputs that follow it, into one layer."""
    weights, result = np.asarray(product.input_value(1).get_node().data), product.output(0)
    bias = np.zeros(len(weights), np.float32)
    while len(following := readers(result)) == 1:
        if (shift := constant_of(following[0], "Add")) is not None and shift.size == shift.shape[-1]:
            bias = bias + shift.ravel()
        elif (scale := constant_of(following[0], "Multiply")) is not None and scale.size == scale.shape[-1]:
            weights, bias = weights * scale.reshape(-1, 1), bias * scale.ravel()
        else:
            break
        result = following[0].output(0)
    return _Linear(weights, bias, result)
