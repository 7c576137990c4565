"""A job: one request on its way through a stage, with what its earlier tries have shown."""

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
    """Where the request lies, in a topic or in the inbox. It is the same after a restart."""
    stage: str
    message: Upload | Analysis
    received_ms: int
    refusal: EventError | None = None
    """Why the event could not be read. The message then holds as much of it as is known."""
    excerpt: bytes = b""
    """The start of such an event."""
    attempt: str = field(default_factory=lambda: uuid.uuid4().hex)
    unavailable_since: float | None = None
    """When its file was first found missing, by the monotonic clock."""
    suspected: bool = False
    """Whether some worker began it and never ended."""

    @property
    def upload(self) -> Upload:
        return self.message if isinstance(self.message, Upload) else self.message.upload
