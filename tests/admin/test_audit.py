import csv
import io
import json

import pytest
from sqlalchemy import create_engine, text

from resight import paging
from resight.admin.audit import Audit, as_csv
from resight.errors import RequestError, StoreError
from resight.json_form import as_json_lines
from resight.storage.catalog import Catalog, audit, database
from resight.v1.audit_pb2 import AuditRecord
from tests.servers import on_both_catalogs


@on_both_catalogs
@pytest.mark.parametrize("migrated", [False, True])
def test_a_record_cannot_be_changed_or_removed(settings, tmp_path, migrated):
    url = settings.catalog or f"sqlite:///{tmp_path / 'catalog'}"
    if migrated:
        engine = create_engine(url)
        with engine.begin() as connection:
            database.upgrade(connection)
        engine.dispose()
    catalog = Catalog(url)
    with catalog.writing() as connection:
        audit.add(connection, "ana", "video.delete", "a")
    for change in ("UPDATE audit SET actor = 'bo'", "DELETE FROM audit"):
        with pytest.raises(StoreError, match="append-only"), catalog.writing() as connection:
            connection.execute(text(change))
    assert [record.actor for record in Audit(catalog).records()] == ["ana"]
    catalog.close()


@on_both_catalogs
def test_records_are_paged_either_way_by_subject_or_actor(stores, monkeypatch):
    monkeypatch.setattr(paging, "MAX_SIZE", 2)
    with stores.catalog.writing() as connection:
        for number in range(7):
            audit.add(connection, f"user {number % 2}", "bank.create", f"bank {number % 3}", n=str(number))
    log = Audit(stores.catalog)

    def numbers(**which):
        return "".join(record.details["n"] for record in log.records(**which))

    assert numbers() == "0123456"
    assert numbers(oldest_first=False) == "6543210"
    assert numbers(actor="user 1") == "135"
    assert numbers(actor="user 0", subject="bank 0") == "06"
    for token in ("junk", paging.write_token(2**70)):
        with pytest.raises(RequestError, match="page_token"):
            log.page(page_token=token)


@pytest.mark.parametrize("name", ["=1+1", " +1", "-1", "@SUM(A1)", "\t=1", "a;=1", 'a;"=1', "a\n=1"])
def test_no_cell_of_an_export_is_a_formula(name):
    record = AuditRecord(actor=name, subject=name, details={"note": name})
    exported = "".join(as_csv([record]))
    for delimiter in ",;\t":
        cells = [
            cell for row in csv.reader(io.StringIO(exported, newline=""), delimiter=delimiter) for cell in row
        ]
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert json.loads("".join(as_json_lines([record])))["subject"] == name


def test_ordinary_text_comes_through_a_csv_as_it_was():
    record = AuditRecord(actor="Zoë", subject='../a, "b" - <c>.mp4', details={"note": "two\nlines"})
    [row] = csv.DictReader(io.StringIO("".join(as_csv([record])).encode().decode("utf-8-sig")))
    assert (row["sequence"], row["actor"], row["subject"]) == ("0", record.actor, record.subject)
    assert json.loads(row["details"]) == {"note": "two\nlines"}
