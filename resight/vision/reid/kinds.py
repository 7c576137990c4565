"""Sorts labels into kinds. A kind sets how two objects are compared, and never keeps them apart."""

from typing import Literal, TypeAlias

SCENE = "scene"
"""This labels a whole picture taken as an object: a place, or a thing that the detector has no word for."""
UNNAMED = "object"
"""This labels an object whose class the detector is unsure of."""

Kind: TypeAlias = Literal["person", "thing", "scene", "animal"]

_MOST_CAUTIOUS_FIRST: tuple[Kind, ...] = ("person", "thing", "scene", "animal")
_ANIMALS = frozenset({"bear", "bird", "cat", "cow", "dog", "elephant", "giraffe", "horse", "sheep", "zebra"})


def kind_of(*labels: str) -> Kind:
    """Return the kind of one label, or the kind by which to compare several. `object` defers to the rest."""
    named = [label for label in labels if label != UNNAMED]
    return min(map(_kind, named or labels), key=_MOST_CAUTIOUS_FIRST.index)


def _kind(label: str) -> Kind:
    if label.lower() in _ANIMALS:
        return "animal"
    return "person" if label.lower() == "person" else "scene" if label == SCENE else "thing"
