"""The names of topics and consumer groups, and the making and checking of topics."""

import re
from contextlib import closing, suppress
from dataclasses import dataclass

from kafka import KafkaAdminClient
from kafka.errors import TopicAlreadyExistsError

from resight.consumers.kafka.connection import broker_faults, client_options, connect, milliseconds
from resight.errors import BrokerError, ResightError
from resight.settings import Settings
from resight.settings.kafka import LANE_PATTERN

LIVE = "live"
INPUTS = {"shots": "uploads", "tracklets": "shots", "features": "tracklets", "matcher": "features"}
"""Each stage, in order, with the topic that it reads. All but the last write the topic of their own name."""
DEAD_LETTERS = "dead-letters"
SHARED = ("matches", "verdicts", DEAD_LETTERS)
"""The topics that all lanes have in common."""

SAFE_REPLICATION = 3
DAY_S = 24 * 3600


@dataclass(frozen=True, slots=True)
class Names:
    prefix: str
    lane: str = LIVE

    def __post_init__(self) -> None:
        if not re.fullmatch(LANE_PATTERN, self.lane):
            raise ResightError(f"a lane's name is made of letters, digits, - and _, unlike {self.lane!r}")

    def topic(self, kind: str) -> str:
        return f"{self.prefix}.{kind}" if kind in SHARED else self._in_lane(kind)

    def group(self, stage: str) -> str:
        return self._in_lane(stage)

    def topics(self) -> list[str]:
        return [self.topic(kind) for kind in (*INPUTS.values(), *SHARED)]

    def _in_lane(self, name: str) -> str:
        return f"{self.prefix}.{name}" if self.lane == LIVE else f"{self.prefix}.{self.lane}.{name}"


def create_topics(settings: Settings, more_lanes: tuple[str, ...] = ()) -> dict[str, bool]:
    """Make the topics that are missing, and say of each whether it is new. Others are left as they are."""
    wanted = settings.topics
    lanes = [Names(wanted.prefix, lane) for lane in (LIVE, *wanted.lanes, *more_lanes)]
    created = dict.fromkeys((topic for lane in lanes for topic in lane.topics()), False)
    with broker_faults(), closing(connect(KafkaAdminClient, client_options(settings))) as admin:
        replication = wanted.replication or min(SAFE_REPLICATION, len(admin.describe_cluster()["brokers"]))
        for topic in sorted(created.keys() - admin.list_topics()):
            is_dead_letters = topic == lanes[0].topic(DEAD_LETTERS)
            days = wanted.dead_letter_retention_days if is_dead_letters else wanted.retention_days
            configs = {
                "retention.ms": str(milliseconds(days * DAY_S)),
                # An acknowledged event is on all copies but one, and so survives the loss of a broker.
                "min.insync.replicas": str(max(1, replication - 1)),
            }
            layout = {"num_partitions": wanted.partitions, "replication_factor": replication}
            with suppress(TopicAlreadyExistsError):
                admin.create_topics({topic: layout | {"configs": configs}})
                created[topic] = True
        admin.wait_for_topics(list(created), timeout_ms=milliseconds(settings.broker.timeout_s))
    return created


def check_topics(settings: Settings, lane: str = LIVE) -> None:
    """Raise BrokerError unless the brokers answer and hold every topic of a lane."""
    with broker_faults(), closing(connect(KafkaAdminClient, client_options(settings))) as admin:
        present = admin.list_topics()
    if missing := [topic for topic in Names(settings.topics.prefix, lane).topics() if topic not in present]:
        command = "resight topics create" + ("" if lane == LIVE else f" --lane {lane}")
        raise BrokerError(f"broker: there is no topic {', '.join(missing)}: run `{command}`")
