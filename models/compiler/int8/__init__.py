"""Rewrites a network's convolutions and matrix products in int8, from the ranges of a few typical inputs."""

from collections.abc import Sequence

import openvino

from resight.models.arrays import Array
from resight.models.compiler.int8 import convolutions, matrices
from resight.models.compiler.int8.scales import measure_ranges
from resight.models.recipe import Int8Layers


def quantised(
    original: openvino.Model, layers: Sequence[Int8Layers], calibration: Sequence[Sequence[Array]]
) -> openvino.Model:
    model = original.clone()
    maps = convolutions.maps_to_quantise(model) if "convolutions" in layers else []
    by_token = "matrices by token" in layers
    tokens = matrices.tokens_to_quantise(model) if by_token or "matrices" in layers else []
    ranges = measure_ranges(model, dict.fromkeys(maps, 1) | dict.fromkeys(tokens, 2), calibration)
    for map_ in maps:
        convolutions.quantise(map_, ranges[map_])
    if tokens:
        quantiser = matrices.Quantiser(as_convolutions=not matrices.has_fast_kernel())
        for each in tokens:
            (quantiser.quantise_by_token if by_token else quantiser.quantise)(each, ranges[each])
    model.validate_nodes_and_infer_types()
    return model
