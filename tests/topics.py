"""A stand-in for SigLIP, for the fake videos of tests/fakes.py, whose keyframes are texts."""

import pytest

from resight.matches import topics
from resight.matches.embeddings import read_vector
from resight.search.frame_vectors import FrameVectors
from tests.fakes import embedding_of


@pytest.fixture
def fake_topics(monkeypatch):
    """A topic is a thing's first letter. The fixture lists the keyframes that were encoded."""
    encoded = []

    def encode(jpeg, _box):
        encoded.append(jpeg.decode("latin-1"))
        return abs(read_vector(embedding_of(jpeg.decode("latin-1")[:1]).vector))

    monkeypatch.setattr(topics, "load_encoder", lambda _: encode)
    monkeypatch.setattr(FrameVectors, "is_in_use", lambda _: True)
    monkeypatch.setattr(FrameVectors, "keep_up", lambda *_: None)
    return encoded
