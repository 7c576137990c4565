"""Compares an upload that could not be analysed with the listed digests, which need no decoding."""

from typing import TYPE_CHECKING

from resight.moderation.banks import entries
from resight.moderation.verdicts import issuing
from resight.moderation.verdicts.evidence import Findings
from resight.storage.catalog import Catalog, videos
from resight.storage.files import Fingerprint
from resight.v1.video_pb2 import STATUS_FAILED

if TYPE_CHECKING:
    from resight.models.arrays import Array


def is_listed(catalog: Catalog, file: Fingerprint) -> bool:
    """Say whether an entry that is being matched has one of a file's digests."""
    entry_ids = map(bytes.decode, _hashes_of(catalog, file.sha256, file.md5)["entry_id"].tolist())
    return bool(entries.matching_contents(catalog, entry_ids))


def check_failed_file(catalog: Catalog, video_id: str) -> None:
    """Call this once the failure is recorded, so that a list that comes later finds it by looking back.

    Any stage's process may meet a failure, so this keeps no index in memory.
    """
    record = videos.record_of(catalog, video_id)
    if not (record and record.status == STATUS_FAILED and record.sha256):
        return
    if len(listed := _hashes_of(catalog, record.sha256, record.md5)):
        from resight.moderation.signals.listed_hashes import HashIndex, in_failed_file

        found = in_failed_file(record, HashIndex(listed), catalog)
        issuing.add_findings(catalog, video_id, record.revision, Findings(found))


def _hashes_of(catalog: Catalog, *digests: str | None) -> "Array":
    from resight.moderation.hash_lists import batches  # it loads numpy, which a lookup must not wait for

    return batches.records_with(catalog, [bytes.fromhex(each) for each in digests if each])
