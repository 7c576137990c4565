"""A job is one request on its way through a stage."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from resight.errors import EventError
from resight.v1.analysis_pb2 import Features, Shots, Tracklets
from resight.v1.match_pb2 import Matches
from resight.v1.upload_pb2 import Upload

STAGES = ("shots", "tracklets", "features", "matcher")

Analysis = Shots | Tracklets | Features
Result = Analysis | Matches | None
"""What a stage returns. None means that nothing is left to do."""
Step = Callable[[Any], Result]


@dataclass(slots=True)
class Job:
    position: str
    """This says where the request lies, in a topic or in the inbox. It is the same after a restart."""
    stage: str
    message: Upload | Analysis
    received_ms: int
    refusal: EventError | None = None
    """This is set if the event could not be read. The message then holds as much of it as is known."""
    excerpt: bytes = b""
    """The first bytes of the event go into its dead letter if it is refused."""
    report_fault: str = ""
    """This says why the event's report could not be read. The rest of its request goes on."""
    attempt: str = field(default_factory=lambda: uuid.uuid4().hex)
    unavailable_since: float | None = None
    """The time at which the file was first found missing is taken from the monotonic clock."""
    suspected: bool = False
    """A job is suspected if some worker began it and never ended."""

    @property
    def upload(self) -> Upload:
        return self.message if isinstance(self.message, Upload) else self.message.upload
