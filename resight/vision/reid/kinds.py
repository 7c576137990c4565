"""Kinds of object. A kind sets how two objects are compared; it never keeps them from being compared."""

from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["person", "thing", "scene", "animal"]

_MOST_CAUTIOUS_FIRST: tuple[Kind, ...] = ("person", "thing", "scene", "animal")
_ANIMALS = frozenset({"bear", "bird", "cat", "cow", "dog", "elephant", "giraffe", "horse", "sheep", "zebra"})


def kind_of(*labels: str) -> Kind:
    """Of one label, or the kind by which to compare several."""
    return min(map(_kind, labels), key=_MOST_CAUTIOUS_FIRST.index)


def _kind(label: str) -> Kind:
    if label.lower() in _ANIMALS:
        return "animal"
    return "person" if label.lower() == "person" else "scene" if label == SCENE else "thing"


SCENE = "scene"
