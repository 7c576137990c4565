"""Reads a set's truth.json, and refuses a faulty one before any video is processed."""

import json
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from resight.errors import ResightError
from resight.videos.admission import VIDEO_SUFFIXES

Truth = dict[str, dict[str, Any]]
"""This maps each file's path within the set's folder to its labels."""

_Box = tuple[NonNegativeFloat, float, float, NonNegativeFloat, NonNegativeFloat]
_Boxes = Annotated[list[_Box], Field(min_length=1), AfterValidator(sorted)]
_Name = Annotated[str, Field(min_length=1)]


class _Labels(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, extra="allow")


class _Showing(_Labels):
    subject: _Name
    boxes: _Boxes


class _VideoLabels(_Labels):
    """The defaults only make the labels optional: one that is not given is left out."""

    status: Annotated[
        Literal["done", "partial", "failed"], BeforeValidator(lambda word: str(word).lower())
    ] = "done"
    aspect: PositiveFloat = 1
    duration_s: NonNegativeFloat = 0
    cuts_s: Annotated[list[float], AfterValidator(sorted)] = []
    objects: int = 0
    transitions: list[tuple[float, float]] = []
    showings: list[_Showing] = []
    boxes: _Boxes = []
    major: bool = False
    fps: PositiveFloat = 1
    frames: PositiveInt = 1
    people: list[_Boxes] = []
    ignore: list[_Box] = []
    category: _Name = ""
    instance: _Name = ""
    original: _Name | None = None
    edit: _Name | None = None
    span: tuple[float, float, float, float] | tuple[float, float] | None = None
    shows: _Name | None = None
    resembles: _Name | None = None
    caption: _Name | None = None
    original_span: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if "people" in self.model_fields_set and not {"fps", "frames"} <= self.model_fields_set:
            raise ValueError("people needs fps and frames")
        if any(round(boxes[-1][0] * self.fps) >= self.frames for boxes in self.people):
            raise ValueError("people has a box after the last of the frames")
        if self.original and not (self.edit and (len(self.span or ()) == 4 or self.original_span)):
            raise ValueError("original needs edit and span, or original_span for a sound")
        return self


_ANY = TypeAdapter(Annotated[Truth, Field(min_length=1)])
_OF_VIDEOS = TypeAdapter(dict[str, _VideoLabels])
_OF_EXAMPLES = TypeAdapter(dict[str, dict[str, _Boxes]])


def read_truth(folder: Path) -> Truth:
    """Boxes come in order of time, and names as text."""
    path = folder / "truth.json"
    try:
        truth: Truth = _ANY.validate_python(json.loads(path.read_bytes()))
        if has_examples(truth):
            truth = _OF_EXAMPLES.validate_python(truth)
            videos = [video for labels in truth.values() for video in labels]
        else:
            truth = _OF_VIDEOS.dump_python(_OF_VIDEOS.validate_python(truth), exclude_unset=True)
            videos = [labels["original"] for labels in truth.values() if labels.get("original")]
    except ValidationError as error:
        fault = error.errors()[0]
        place = ", ".join(map(str, fault["loc"])) or "it must map each file's path to its labels"
        raise ResightError(f"{path} is faulty: {place}: {fault['msg']}") from None
    except (OSError, ValueError) as error:
        raise ResightError(f"cannot read {path}: {error}") from error
    if missing := sorted({name for name in (*truth, *videos) if not (folder / name).is_file()}):
        raise ResightError(f"{path} names {len(missing)} files that are not there, such as {missing[0]}")
    return truth


def has_examples(truth: Truth) -> bool:
    """Tell whether a set's labels name videos, as those of examples do."""
    return any(
        PurePosixPath(label).suffix.lower() in VIDEO_SUFFIXES for its in truth.values() for label in its
    )
