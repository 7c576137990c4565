"""An autoscaler reads a group's lag from the broker, so it must fall to zero once there is no work."""

import json
from contextlib import closing

from kafka import KafkaAdminClient, KafkaProducer, OffsetSpec, TopicPartition

from resight.consumers.kafka.brokers import client_options
from resight.v1.video_pb2 import STATUS_DONE


def test_the_markers_of_transactions_leave_no_lag(running):
    options = client_options(running.settings) | {"transactional_id": running.names.prefix}
    with closing(KafkaProducer(**options)) as producer:
        producer.init_transactions()
        for video_id, end in {
            "kept": producer.commit_transaction,
            "undone": producer.abort_transaction,
        }.items():
            event = {"video_id": video_id, "uri": running.write(f"{video_id}.mp4", video_id)}
            producer.begin_transaction()
            producer.send(running.names.topic("uploads"), json.dumps(event).encode(), partition=0).get()
            end()

    assert running.settled("kept") == [STATUS_DONE]
    running.drain()
    assert running.record("undone") is None


def test_a_group_that_has_no_offsets_commits_the_end_of_a_log_that_has_expired(new_service):
    service = new_service()
    service.upload("long ago", "cat")
    with closing(KafkaAdminClient(**client_options(service.settings))) as admin:
        partitions = [TopicPartition(service.names.topic("uploads"), number) for number in (0, 1)]
        ends = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
        admin.delete_records({partition: end.offset for partition, end in ends.items()})

    service.start("shots")
    service.drain()
    assert service.record("long ago") is None
