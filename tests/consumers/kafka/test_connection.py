import socket
import threading

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError

from resight.consumers.kafka.brokers import connect


@pytest.mark.parametrize("kind", [KafkaAdminClient, KafkaConsumer, KafkaProducer])
def test_a_failure_to_connect_leaves_no_thread_behind(kind):
    before = set(threading.enumerate())
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        options = {"bootstrap_servers": f"127.0.0.1:{deaf.getsockname()[1]}", "bootstrap_timeout_ms": 100}
        with pytest.raises(KafkaError):
            connect(kind, options)
    assert set(threading.enumerate()) <= before
