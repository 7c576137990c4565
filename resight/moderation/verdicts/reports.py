"""Counts the reports on a video until a decision answers them. A caller that writes locks the video."""

import math

from sqlalchemy import Connection, select

from resight.errors import RequestError
from resight.moderation.texts import MAX_NAME, MAX_NOTE, checked_source, checked_text, source_word
from resight.storage.catalog.database import insert_new
from resight.storage.catalog.moderation_schema import counted_reports, open_reports
from resight.v1.report_pb2 import REPORT_SOURCE_VIEWER, Report, Reports

KEPT_PER_SOURCE = 3
"""A verdict must fit in an event, so it quotes this many reports from each source. All are counted."""


def checked(report: Report) -> Report:
    """Return a report as it is stored, or raise RequestError."""
    source = checked_source(source_word(report.source or REPORT_SOURCE_VIEWER))
    if not (reason := checked_text(report.reason, "a report's reason", MAX_NOTE).strip()):
        raise RequestError("a report needs a reason")
    if not math.isfinite(report.score):
        raise RequestError("a report's score must be a finite number")
    return Report(
        source=source,
        reason=reason,
        reporter=checked_text(report.reporter, "the reporter", MAX_NAME),
        score=report.score if report.HasField("score") else None,
        report_id=checked_text(report.report_id, "the report's id", MAX_NAME),
    )


def add(connection: Connection, video_id: str, report: Report) -> bool:
    """Count a report, unless its id has been counted. Say whether it is the first open one of its source."""
    if report.report_id:
        counted = insert_new(connection, counted_reports).returning(counted_reports.c.report_id)
        if connection.scalar(counted, {"video_id": video_id, "report_id": report.report_id}) is None:
            return False
    # A report may come before its upload, when there is no video's row to lock.
    connection.execute(insert_new(connection, open_reports), {"video_id": video_id, "reports": b""})
    query = select(open_reports.c.reports).filter_by(video_id=video_id).with_for_update()
    earlier = Reports.FromString(connection.execute(query).scalar_one())
    alike = [each for each in earlier.latest if each.source == report.source]
    others = [each for each in earlier.latest if each.source != report.source]
    reports = Reports(count=earlier.count + 1, latest=[report, *alike[: KEPT_PER_SOURCE - 1], *others])
    update = open_reports.update().filter_by(video_id=video_id)
    connection.execute(update.values(reports=reports.SerializeToString()))
    return not alike


def read(connection: Connection, video_id: str) -> Reports | None:
    stored = connection.scalar(select(open_reports.c.reports).filter_by(video_id=video_id))
    return Reports.FromString(stored) if stored else None


def close(connection: Connection, video_id: str) -> None:
    """Close a video's reports. Their ids stay, so that a replayed one does not open the case again."""
    connection.execute(open_reports.delete().filter_by(video_id=video_id))


def forget(connection: Connection, video_id: str) -> None:
    close(connection, video_id)
    connection.execute(counted_reports.delete().filter_by(video_id=video_id))
