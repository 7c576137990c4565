"""The service that imports lists of hashes into banks, and exports banks as lists."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from resight import paging
from resight.errors import ConflictError, RequestError
from resight.identifiers import as_text
from resight.moderation.banks import bank_records, jobs
from resight.moderation.banks.bulk import Progress
from resight.moderation.banks.job_worker import BankJobWorker
from resight.moderation.hash_lists import exporting, importing
from resight.moderation.hash_lists.reading import read_list
from resight.moderation.texts import (
    MAX_NAME,
    Label,
    bank_name,
    checked_actor,
    checked_label,
)
from resight.storage.catalog import audit
from resight.storage.stores import Stores
from resight.v1.hash_list_pb2 import HASH_TYPE_UNSPECIFIED, HashImport, HashType, ListedHash
from resight.v1.moderation_pb2 import KIND_HASH
from resight.v1.moderation_service_pb2 import Addition

_COUNTS = ("added", "updated", "unchanged", "set_aside", "bad_line_count")


def _ignore(_step: str, _share: float) -> None:
    pass


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [file for each in sorted(path.glob("[!.]*")) for file in _files_in(each)]


class HashLists:
    """It is safe to share between threads, and every call blocks."""

    def __init__(self, stores: Stores, worker: BankJobWorker, actor: str = "") -> None:
        self._stores, self._worker, self._actor = stores, worker, actor

    def import_files(
        self,
        bank: str,
        files: Iterable[tuple[str, Path]],
        label: Label,
        *,
        prune: bool = False,
        progress: Progress = _ignore,
        actor: str = "",
    ) -> list[Addition]:
        """Import lists, each after its name. New uploads are then checked, and a job is left to look back.

        A bad line or list stops nothing else. `label` stands in for what a line leaves out. `prune` removes
        the bank's hashes that none of these lists holds, unless one of them or of their lines was refused.
        """
        bank_records.check_may_hold(self._stores.catalog, bank, KIND_HASH)
        bank, actor, catalog = bank_name(bank), checked_actor(actor or self._actor), self._stores.catalog
        label = checked_label(label)
        additions, listed = [], set[str]()
        for source, path in files:
            additions.append(addition := Addition(source=as_text(source)))
            name, report = Path(addition.source).name[-MAX_NAME:], addition.hashes
            try:
                progress("reading", 0)
                lines = importing.gather(bank, read_list(path, name), label, report)
                listed.update(lines)
                importing.store(
                    catalog, actor, bank, lines, label.confirmed, report, partial(progress, "adding")
                )
            except (RequestError, ConflictError) as error:
                addition.error = as_text(str(error))
            finally:  # also for the batches that an interruption leaves
                self._audit(actor, bank, name, report, label)
        if prune and additions and not any(each.error or each.hashes.bad_line_count for each in additions):
            others = importing.others_in(catalog, bank, listed)
            removed, _ = jobs.change_entries(catalog, actor, "remove", bank, others, note="no longer listed")
            additions[-1].hashes.removed = len(removed)
        return additions

    def import_paths(
        self, bank: str, paths: Iterable[Path], label: Label, prune: bool, progress: Progress | None
    ) -> list[Addition]:
        """Import lists and folders of them, and block until the earlier uploads are checked."""
        progress = progress or _ignore
        files = ((str(file), file) for path in paths for file in _files_in(path))
        additions = self.import_files(bank, files, label, prune=prune, progress=progress)
        progress("looking back", 0)
        self._worker.settle_hashes(partial(progress, "looking back"))
        return additions

    def page(
        self, bank: str, only: HashType.ValueType = HASH_TYPE_UNSPECIFIED, token: str = "", size: int = 0
    ) -> tuple[Sequence[ListedHash], str]:
        """Return the hashes of some entries that are being matched, and the next page's token, if any.

        A page may be empty and yet not the last.
        """
        bank_records.action_of(self._stores.catalog, bank)
        size, [after] = paging.size_of(size), paging.read_token(token, str) if token else [""]
        found = exporting.entries_after(self._stores, bank_name(bank), after, size)
        page, room = list[ListedHash](), paging.PAGE_BYTES
        for entry_id, listed in found:
            wanted = [each for each in listed if only in (HASH_TYPE_UNSPECIFIED, each.type)]
            if (room := room - sum(each.ByteSize() for each in wanted)) < 0 and page:
                return page, paging.write_token(after)
            page += wanted
            after = entry_id
        return page, paging.write_token(after) if len(found) == size else ""

    def every(self, bank: str, only: HashType.ValueType = HASH_TYPE_UNSPECIFIED) -> Iterator[ListedHash]:
        bank_records.action_of(self._stores.catalog, bank)  # before the first line is written
        return paging.every(partial(self.page, bank, only))

    def export(
        self, bank: str, form: str = "csv", only: HashType.ValueType = HASH_TYPE_UNSPECIFIED
    ) -> Iterator[str]:
        """Yield the lines of a list, in the form "csv", "threatexchange" or "plain"."""
        if form not in exporting.WRITERS:
            raise RequestError("a list's format is csv, threatexchange or plain")
        return exporting.WRITERS[form](self.every(bank, only))

    def _audit(self, actor: str, bank: str, name: str, report: HashImport, label: Label) -> None:
        if report.added or report.updated:
            details = {count: str(getattr(report, count)) for count in _COUNTS}
            details |= {"name": name, "confirmed": str(label.confirmed).lower()}
            with self._stores.catalog.writing() as connection:
                audit.add(connection, actor, "list.import", bank, **details)
