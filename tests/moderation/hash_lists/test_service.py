"""Importing and exporting. Uploads are tiny pictures, which the lists know by their digests."""

import hashlib
from pathlib import Path

import cv2
import numpy as np
import pytest

from resight.errors import ConflictError, RequestError
from resight.moderation.hash_lists import batches, importing
from resight.moderation.texts import Label
from resight.v1.video_pb2 import STATUS_FAILED
from tests import reuploads
from tests.servers import on_both_catalogs


@pytest.fixture
def vision(monkeypatch):
    reuploads.without_networks(monkeypatch)
    monkeypatch.setattr(importing, "AT_ONCE", 4)


def picture(text):
    return cv2.imencode(".png", cv2.putText(np.zeros((32, 64), np.uint8), text, (0, 20), 0, 0.6, 255))[
        1
    ].tobytes()


def md5(text):
    return hashlib.md5(picture(text), usedforsecurity=False).hexdigest()


def sha256(text):
    return hashlib.sha256(picture(text)).hexdigest()


def load(team, bank, lines, **options):
    Path("list.csv").write_text("\n".join(["hash,id,reason", *lines]), "utf-8")
    [addition] = team.library.import_hashes(bank, "list.csv", **options)
    assert not addition.error
    return {field.name: count for field, count in addition.hashes.ListFields() if field.name != "bad_lines"}


FILLER = [f"{sha256(str(number))},,filler" for number in range(10)]


@on_both_catalogs
def test_a_list_judges_earlier_and_later_uploads_and_is_imported_again_by_its_differences(team):
    bank = team.bank("block")
    team.upload(early=picture("vase"), clean=picture("lamp"))
    lines = [f"{md5('vase')},T-1,Stolen", f"{sha256('mug')},T-2,Fake", f"{md5('cup')},T-3,", *FILLER]
    assert load(team, bank, lines) == {"added": 13}
    team.upload(late=picture("mug"))
    assert team.actions() == {"early": "block", "late": "block", "clean": "allow"}
    team.change("disable", bank, *team.banks.find(bank, "T-2"))

    lines = [f"{md5('vase')},T-1,Looted", lines[1], f"{md5('lamp')},T-4,", *FILLER]
    assert load(team, bank, lines) == {"added": 1, "updated": 1, "unchanged": 11}

    assert team.actions() == {"early": "block", "late": "allow", "clean": "block"}
    [evidence] = team.verdicts.get("early").evidence
    assert (evidence.external_id, evidence.reason, evidence.score) == ("T-1", "Looted", 1)
    assert (team.banks.get(bank).entries, team.banks.unsettled()) == (14, 0)
    assert [each.details["added"] for each in team.library.audit.records(subject="list.csv")] == ["13", "1"]


@on_both_catalogs
def test_a_whole_bank_is_disabled_enabled_and_erased(team):
    bank = team.bank("block")
    load(team, bank, [f"{md5('vase')},,", f"{md5('mug')},,", *FILLER])
    team.upload(early=picture("vase"))
    team.change("disable", bank)
    team.upload(late=picture("mug"))
    assert set(team.actions().values()) == {"allow"}

    with pytest.raises(ConflictError, match="is disabled"):
        team.banks.change("confirm", bank, team.banks.find(bank, md5("vase")))
    *_, record = team.library.audit.records(subject=bank)
    assert (record.act, record.details["hashes"]) == ("list.disable", "12")

    team.change("enable", bank)
    assert set(team.actions().values()) == {"block"}

    team.banks.remove(bank)
    team.banks.settle()
    assert set(team.actions().values()) == {"allow"}
    assert not batches.all_ids(team.library._stores.catalog)


@on_both_catalogs
def test_a_file_that_cannot_be_decoded_is_found_by_its_digest(team):
    bank = team.bank("block")
    files = {name: picture(name)[:20] + name.encode() for name in ("a", "b", "c", "d", "unlisted")}
    team.upload(a=files["a"], b=files["b"])
    types = {"a": "md5", "b": "sha256", "c": "md5", "d": "sha256"}
    load(team, bank, [f"{hashlib.new(types[name], files[name]).hexdigest()},{name}," for name in types])
    team.upload(c=files["c"], d=files["d"], unlisted=files["unlisted"])
    assert team.actions() == dict.fromkeys(types, "block") | {"unlisted": "review"}
    verdict = team.verdicts.get("c")
    assert (verdict.status, verdict.evidence[0].external_id) == (STATUS_FAILED, "c")

    team.change("disable", bank)
    assert set(team.actions().values()) == {"review"}


def test_a_replacement_that_cannot_be_decoded_displaces_results_only_if_its_digest_is_listed(team):
    files = {name: picture(name)[:20] + name.encode() for name in ("listed", "disabled", "unlisted")}
    lines = [f"{hashlib.sha256(files[name]).hexdigest()},{name}," for name in ("listed", "disabled")]
    load(team, bank := team.bank("block"), lines)
    team.change("disable", bank, *team.banks.find(bank, "disabled"))
    team.upload(**{name: picture(name) for name in files})

    team.upload(**files)

    assert team.actions() == {"listed": "block", "disabled": "review", "unlisted": "review"}
    assert [team.verdicts.get(name).status == STATUS_FAILED for name in files] == [True, False, False]


def test_pruning_removes_what_is_no_longer_listed_unless_a_line_is_bad(team):
    bank = team.bank("block")
    team.upload(v=picture("vase"))
    load(team, bank, [f"{md5('vase')},,", *FILLER])

    assert load(team, bank, ["1.2E+31,,", *FILLER], prune=True) == {"unchanged": 10, "bad_line_count": 1}
    assert team.actions() == {"v": "block"}
    assert load(team, bank, FILLER, prune=True) == {"unchanged": 10, "removed": 1}
    assert team.actions() == {"v": "allow"}
    assert load(team, bank, [f"{md5('vase')},,"]) == {"added": 1}
    assert team.actions() == {"v": "block"}


def test_a_look_back_that_was_left_undone_is_resumed(team):
    bank = team.bank("block")
    team.upload(v=picture("vase"))
    Path("list").write_text(md5("vase"), "utf-8")
    team.banks.hash_lists.import_files(bank, [("list", Path("list"))], Label())
    assert (team.actions(), team.banks.unsettled()) == ({"v": "allow"}, 1)

    team.banks.settle()

    assert team.actions() == {"v": "block"}


def test_poor_and_harmless_hashes_are_set_aside_and_a_bad_list_stops_no_other(team):
    Path("lists").mkdir()
    Path("lists/a.tmk").write_bytes(b"TMK1FVEC\0")
    lines = [f"{sha256('a')},49,a.jpg", f"{sha256('b')},50,b.jpg", f"pdq {sha256('c')} 'Us' NEGATIVE_CLASS"]
    Path("lists/b.txt").write_text("\n".join(lines), "utf-8")

    tmk, text, missing = team.library.import_hashes(team.bank("block"), ["lists", "missing"])

    assert ("TMK is not read" in tmk.error, "cannot be read" in missing.error) == (True, True)
    assert (text.hashes.added, text.hashes.set_aside) == (1, 2)
    with pytest.raises(RequestError, match="allow bank"):
        team.library.import_hashes(team.bank("allow"), "lists")


def test_an_export_is_safe_in_a_spreadsheet_and_imports_as_it_was(team):
    lines = [f'{md5("a")},=1+1,"@x;-y\n""é"""', f"{'0f' * 32},''=2,", f"{'1f' * 32},,"]
    load(team, team.bank("block"), lines)
    exported = "".join(team.banks.hash_lists.export("block"))
    assert "\"'=1+1\",\"'@x;'-y" in exported
    Path("export.csv").write_text(exported, "utf-8", newline="")

    team.library.import_hashes(team.bank("review"), "export.csv")

    ours, theirs = (sorted(map(str, team.library.export_hashes(bank))) for bank in ("block", "review"))
    assert ours == theirs
    assert sorted(team.banks.hash_lists.export("review", "threatexchange")) == [
        f"pdq {'0f' * 32}\n",
        f"video_md5 {md5('a')}\n",
        f"video_sha256 {'1f' * 32}\n",
    ]
