import csv
import os
import pwd
from pathlib import Path

from resight.admin.access import Access, Caller, Right


def test_a_token_is_shown_once_listed_and_revoked(quick, settings, stores):
    secret = quick("token", "create", "ana").out.strip()
    assert Access(settings, stores.catalog).caller(secret) == Caller("ana", Right.READ | Right.MODERATE)
    assert "choose from" in quick("token", "create", "bo", "--rights", "root", status=2).err
    assert "no token is named bo" in quick("token", "revoke", "bo", status=1).err
    quick("token", "revoke", "ana")
    [listed] = quick.json("token", "list")
    assert (listed["name"], listed["secret"], "revoked_at" in listed) == ("ana", "", True)
    assert "read, moderate" in quick("token", "list").out
    assert not any(secret.encode() in file.read_bytes() for file in settings.data.glob("catalog*"))


def test_the_audit_names_the_user_behind_each_change_and_exports(quick):
    for name in ("=a.mp4", "b.mp4", "c.mp4"):
        Path(name).write_text("dog")
    quick("ingest", "=a.mp4", "b.mp4", "c.mp4")
    quick("dismiss", "b.mp4", "c.mp4")
    quick("delete", "=a.mp4")
    assert "retention.days is not set" in quick("expire", status=1).err
    assert quick("expire", "--days", "1e-9", "--dry-run").out.split() == ["b.mp4", "c.mp4"]
    assert len(quick.json("expire", "--days", "1e-9")) == 2

    user = "--actor", pwd.getpwuid(os.getuid()).pw_name
    records = quick.json("audit", *user)
    assert [each["act"] for each in records] == ["matches.dismiss", *["video.delete"] * 3]
    assert quick.json("audit", *user, "--last", "2") == records[2:]
    assert "other_video_id: c.mp4" in quick("audit", "--subject", "b.mp4").out
    quick("audit", *user, "-o", "audit.CSV")
    with Path("audit.CSV").open(encoding="utf-8-sig") as file:
        assert [row["subject"] for row in csv.DictReader(file)][:2] == ["b.mp4", "'=a.mp4"]
