import errno
import gc
import threading
import weakref
from unittest.mock import Mock

import pytest

from resight.consumers.faults import HandedBack, RetryPolicy
from resight.errors import StoreError, VideoError
from resight.videos.fetching import FetchError


def test_our_own_faults_are_waited_out_and_a_videos_are_not():
    retrying = RetryPolicy("shots", 0.2, threading.Event())
    assert (
        retrying(Mock(side_effect=[StoreError("catalog: down"), OSError(errno.ENOSPC, "full"), "done"]))
        == "done"
    )
    with pytest.raises(VideoError):
        retrying(Mock(side_effect=[VideoError("broken"), "done"]))
    assert retrying.is_healthy()


def test_work_is_handed_back_on_stopping():
    (stopping := threading.Event()).set()
    with pytest.raises(HandedBack):
        RetryPolicy("shots", 10, stopping)(Mock(side_effect=StoreError("index: down")))


def test_a_fault_lets_go_of_its_connection_without_a_collection():
    connections = weakref.WeakSet()

    def fetch():
        connections.add(connection := threading.Event())
        raise FetchError(f"no file at {connection}")

    gc.disable()
    try:
        try:
            RetryPolicy("shots", 10, threading.Event())(fetch)
        except FetchError:
            assert connections
        assert not connections
    finally:
        gc.enable()
