import os
import subprocess
import sys

import numpy as np
import openvino
import pytest
from openvino import opset13

from resight.models.compiler.int8 import matrices, quantised
from resight.models.compiler.precision import disagreement
from resight.models.runtime import core

CHANNELS = 32
LOUD = np.float32([200] + [1] * (CHANNELS - 1))
"""One channel dwarfs the rest, as in a trained transformer. One scale for all would round the rest away."""
MAX_MATRIX_ERROR = 0.015
"""Without VNNI, a few pairs of products saturate 16 bits, and the error is then 0.007."""


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def linear(tokens, weights):
    return opset13.add(opset13.matmul(tokens, weights, False, True), normal(0, 1, 1, len(weights)))


def convolved(map_, weights):
    pads = [weights.shape[-1] // 2] * 2
    product = opset13.convolution(map_, weights / 8, [1, 1], pads, pads, [1, 1])
    return opset13.add(product, normal(0, 1, len(weights), 1, 1))


def int8_layers(model):
    constants = (node for node in model.get_ops() if node.get_type_name() == "Constant")
    return sum(node.get_element_type() == openvino.Type.i8 for node in constants)


def error(ours, original, inputs):
    options = {"INFERENCE_PRECISION_HINT": "f32"}
    return disagreement(
        *(core().compile_model(model, "CPU", options)(inputs)[0] for model in (ours, original))
    )


@pytest.mark.parametrize("has_fast_kernel", [True, False])
@pytest.mark.parametrize(("layers", "gain"), [("matrices", 1), ("matrices by token", 20)])
def test_a_transformers_layers_survive_a_loud_channel_with_either_kernel(
    monkeypatch, has_fast_kernel, layers, gain
):
    """By token, they also survive inputs far beyond the calibration's."""
    monkeypatch.setattr(matrices, "has_fast_kernel", lambda: has_fast_kernel)
    tokens = opset13.parameter([1, -1, CHANNELS], np.float32)
    hidden = opset13.gelu(linear(tokens, normal(1, 64, CHANNELS) / LOUD), "erf")
    scaled = opset13.multiply(linear(hidden, normal(2, CHANNELS, 64)), normal(3, 1, 1, CHANNELS))
    model = openvino.Model([scaled], [tokens])

    ours = quantised(model, [layers], [[normal(4, 1, 500, CHANNELS) * LOUD]])
    assert int8_layers(ours) == 2
    assert ("MatMul" in {node.get_type_name() for node in ours.get_ops()}) == has_fast_kernel
    assert error(ours, model, normal(5, 1, 37, CHANNELS) * LOUD * gain) < MAX_MATRIX_ERROR


def test_a_residual_block_keeps_its_results_at_another_size():
    picture = opset13.parameter([1, 3, -1, -1], np.float32)
    stem = opset13.relu(convolved(picture, normal(1, CHANNELS, 3, 3, 3)))
    inner = opset13.relu(convolved(stem, normal(2, CHANNELS, CHANNELS, 1, 1)))
    branch = convolved(inner, normal(3, CHANNELS, CHANNELS, 3, 3))
    block = opset13.relu(opset13.add(branch, convolved(stem, normal(4, CHANNELS, CHANNELS, 1, 1))))
    model = openvino.Model([opset13.transpose(block, [0, 2, 3, 1])], [picture])

    ours = quantised(model, ["convolutions"], [[normal(5, 1, 3, 32, 32)]])
    assert int8_layers(ours) == 4
    assert error(ours, model, normal(6, 1, 3, 9, 14)) < 0.005


def check_on_avx2():
    assert not matrices.has_fast_kernel()
    assert core().get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.f32
    picture = opset13.parameter([1, 3, -1, -1], np.float32)
    smooth = opset13.relu(convolved(picture, 1 + normal(1, CHANNELS, 3, 3, 3) / 20))
    model = openvino.Model([opset13.transpose(smooth, [0, 2, 3, 1])], [picture])
    dark_to_bright = np.tile(np.linspace(-1, 1, 32, dtype=np.float32), (1, 3, 32, 1))
    assert error(quantised(model, ["convolutions"], [[dark_to_bright]]), model, dark_to_bright) < 0.001


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="AVX2 is an x86 extension")
def test_with_avx2_alone_the_kernels_are_fast_ones_and_a_bright_picture_does_not_overflow():
    program = "from tests.models.test_int8 import check_on_avx2; check_on_avx2()"
    subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}, check=True
    )
