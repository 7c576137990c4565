"""The sample from which the terms of a server's collection are weighed."""

from unittest.mock import Mock

import numpy as np
import pytest
from qdrant_client import QdrantClient

from resight.storage.index import frequencies
from resight.storage.index.backend import Point, Query, Terms
from resight.storage.index.collections import point_id
from resight.storage.index.frequencies import SampledFrequencies
from resight.storage.index.server import QdrantServer

SHARES = np.array([0.8, 0.4, 0.2, 0.1])
"""These shares of the points hold the terms 0 to 3."""


@pytest.fixture
def server():
    server = QdrantServer(QdrantClient(":memory:"))
    server.create("chunks", {"sparse_vectors": {"terms": {}}})
    return server


def add(server, numbers):
    def point(number):
        held = np.flatnonzero(np.random.default_rng(number).random(len(SHARES)) < SHARES).tolist()
        return Point(point_id(number), Terms([*held, 9], [1.0] * (len(held) + 1)), {})

    server.upsert("chunks", list(map(point, numbers)))


def weights(sample):
    return sample.weighed([Query(Terms([0, 1, 2, 3], [1.0] * 4), limit=1)])[0].vector.values


def test_a_sample_weighs_terms_much_as_the_whole_collection_would(server):
    add(server, range(1500))
    assert weights(SampledFrequencies(server, "chunks", 400)) == pytest.approx(-np.log(SHARES), abs=0.25)


def test_a_process_that_saw_the_collection_grow_agrees_with_one_that_starts_later(server, monkeypatch):
    monkeypatch.setattr(frequencies, "SAMPLE_REFRESH_S", 0)
    monkeypatch.setattr(frequencies, "FULL_SAMPLE_REFRESH_S", 0)
    early, seen = SampledFrequencies(server, "chunks", 50), []
    for start in range(0, 200, 40):
        add(server, range(start, start + 40))
        seen.append(weights(early))
    assert seen[0] != seen[-1] == weights(SampledFrequencies(server, "chunks", 50))


@pytest.mark.parametrize(("size", "draws"), [(100, 3), (10, 1)])
def test_each_write_is_counted_in_a_small_collection_and_costs_a_large_one_no_draw(server, size, draws):
    watched = Mock(wraps=server)
    sample = SampledFrequencies(watched, "chunks", size)
    for start in (0, 20, 40):
        add(server, range(start, start + 20))
        sample.expire()
        weights(sample)
    assert watched.scroll.call_count == draws
