"""A service's logs: one JSON object a line on standard error, with the video that the line is about."""

import json
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

_QUERY = re.compile(r'\?[^\s"]+')

_subject: ContextVar[Mapping[str, object]] = ContextVar("subject")


def log_as_json(level: str = "INFO") -> None:
    """Take over all logging. Libraries are heard from their warnings up."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    ours = logging.getLogger("resight")
    ours.handlers.clear()
    ours.setLevel(level)
    ours.propagate = True
    # It reports every failed connection, many times a second. What matters reaches us as an exception.
    logging.getLogger("kafka").setLevel(logging.INFO if level == "DEBUG" else logging.CRITICAL)


@contextmanager
def about(**fields: object) -> Iterator[None]:
    """Add fields, such as `video_id`, to what this thread logs within the block."""
    token = _subject.set({**_subject.get({}), **fields})
    try:
        yield
    finally:
        _subject.reset(token)


def without_queries(text: str) -> str:
    """Drop whatever may be a URL's query, which may be a signature."""
    return _QUERY.sub("?…", text)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": without_queries(record.getMessage()),
            **_subject.get({}),
        }
        if record.exc_info:
            line["exception"] = without_queries(self.formatException(record.exc_info))
        return json.dumps(line, default=str)
