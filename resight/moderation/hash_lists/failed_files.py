"""Compares an upload that could not be analysed with the listed digests, which need no decoding."""

from resight.moderation.verdicts import issuing
from resight.moderation.verdicts.evidence import Findings
from resight.storage.catalog import Catalog, videos
from resight.v1.video_pb2 import STATUS_FAILED


def check_failed_file(catalog: Catalog, video_id: str) -> None:
    """Call this once the failure is recorded, so that a list that comes later finds it by looking back.

    Any stage's process may meet a failure, so this keeps no index in memory.
    """
    from resight.moderation.hash_lists import batches  # it loads numpy, which a lookup must not wait for

    record = videos.record_of(catalog, video_id)
    if not (record and record.status == STATUS_FAILED and record.sha256):
        return
    digests = [bytes.fromhex(each) for each in (record.sha256, record.md5) if each]
    if len(listed := batches.records_with(catalog, digests)):
        from resight.moderation.signals.listed_hashes import HashIndex, in_failed_file

        found = in_failed_file(record, HashIndex(listed), catalog)
        issuing.add_findings(catalog, video_id, record.revision, Findings(found))
