"""Converts torch networks for OpenVINO, with what is needed to quantise and check them without torch."""

from pathlib import Path

import openvino
import torch
from transformers.utils.logging import disable_progress_bar

from resight.models.compiler.blueprints import Blueprint, NetworkPart, detector_blueprint, embedder_blueprint
from resight.models.compiler.precision import Draft
from resight.models.compiler.recognition import (
    classifier_blueprint,
    image_encoder_blueprint,
    text_encoder_blueprint,
)
from resight.models.recipe import Recipe

CALIBRATION_INPUTS = 14
CHECK_INPUTS = 3
_BLUEPRINTS = {
    "detector": detector_blueprint,
    "embedder": embedder_blueprint,
    "image-encoder": image_encoder_blueprint,
    "text-encoder": text_encoder_blueprint,
    "classifier": classifier_blueprint,
}


def blueprint_of(recipe: Recipe) -> Blueprint:
    disable_progress_bar()  # which would break into a worker's log
    return _BLUEPRINTS[recipe.kind](recipe)


def draft(part: NetworkPart, file: Path) -> Draft:
    with torch.no_grad():
        checks = part.inputs(CHECK_INPUTS, 1)
        calibration = part.inputs(CALIBRATION_INPUTS, 0) if part.int8 else []
        expected = [part.module(*inputs) for inputs in checks]
        example, axes = checks[0], dict.fromkeys(part.free_axes, torch.export.Dim.DYNAMIC)
        program = torch.export.export(part.module, example, dynamic_shapes=[axes] * len(example))
        shapes = [[-1 if axis in axes else size for axis, size in enumerate(each.shape)] for each in example]
        openvino.save_model(openvino.convert_model(program, input=shapes), file, compress_to_fp16=False)
    arrays = (
        [[tensor.numpy() for tensor in row] for row in rows] for rows in (calibration, checks, expected)
    )
    return Draft(file, part.int8, *arrays)
