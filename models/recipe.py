"""Says which network to build, and where its compiled form is kept."""

import hashlib
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import platformdirs
from pydantic import BaseModel

from resight.settings.vision import Precision

PINNED_REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}

MANIFEST = "manifest.json"

_GRAPH_VERSIONS = {"detector": 7, "embedder": 6, "image-encoder": 6, "text-encoder": 5, "classifier": 5}
"""Raise a kind's number whenever the compiler's output for it changes, so that old builds are not used."""

Int8Layers: TypeAlias = Literal["convolutions", "matrices", "matrices by token"]
"""By token, each token is also scaled as it comes, which is a little slower and survives outliers."""


@dataclass(frozen=True)
class Recipe:
    kind: Literal["detector", "embedder", "image-encoder", "text-encoder", "classifier"]
    source: str
    """This is a hub id, a hub id with `@revision`, or a folder."""
    precision: Precision
    """No lower precision than this is tried."""
    side: int = 0
    """The long side of an embedder's input has this many pixels."""

    def folder(self, runtime: str) -> Path:
        """Return the folder of the build for this runtime and processor."""
        files = [(file.name, file.stat().st_mtime_ns) for file in sorted(Path(self.source).glob("*"))]
        identity = repr((_GRAPH_VERSIONS[self.kind], astuple(self), pinned(self.source), files, runtime))
        name = f"{self.kind}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
        return cache_folder() / "networks" / name


class PartBuild(BaseModel):
    """The compiler reports this about one part of a network."""

    precision: Precision
    error: float
    """This is one minus the mean cosine between its outputs and those of torch in float32."""


class NetworkDescription(BaseModel):
    labels: dict[int, str] = {}
    fixed_size: tuple[int, int] | None = None
    """A network that takes only one size demands this width and height."""
    has_independent_labels: bool = False
    """Several of a classifier's labels may hold at once, so each has a sigmoid in place of the softmax."""
    tokenizer: str = ""
    """A text encoder's tokenizer is written here in the JSON of the `tokenizers` library."""


class BuildManifest(NetworkDescription):
    """The manifest is written last, so a folder that has one is complete."""

    parts: dict[str, PartBuild]


def pinned(source: str) -> tuple[str, str | None]:
    """Return the name to load and its revision."""
    if Path(source).is_dir():
        return source, None
    name, _, revision = source.partition("@")
    return name, revision or PINNED_REVISIONS.get(name)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("resight")
