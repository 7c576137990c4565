import logging

import pytest

from resight.errors import ResightError
from resight.submissions.manifests import from_manifest
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE, Upload

MARCH_4 = {"seconds": 1_772_582_400}
MEANT = [
    Upload(video_id="007", uri="s3://b/a.mp4", visibility=VISIBILITY_PRIVATE, uploaded_at=MARCH_4),
    Upload(video_id="old", delete=True),
]
TABLE = "video_id,uri,visibility,uploaded_at,delete\n007,s3://b/a.mp4,private,2026-03-04,\nold,,,,true\n"


@pytest.fixture
def read(tmp_path):
    """Each line's request, or its refusal as the user sees it."""

    def read(text, name="list.csv", ignored=(), encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return [
            found.request if isinstance(found.request, Upload) else f"{found.origin}: {found.request}"
            for found in from_manifest(tmp_path / name, "", ignored)
        ]

    return read


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffsep=;\r\n" + TABLE.replace(",", ";").replace("\n", "\r\n"),
        "Uploads, March 2026\n,,,,\n\n" + TABLE,
        TABLE.replace(",", " \t").replace("\n", "\u00a0\n"),
        TABLE.replace("\n", ",,\n") + ",,,,\n",
        TABLE.replace("2026-03-04", "1772582400000"),
    ],
    ids=["plain", "sep", "title", "spaces", "empty cells", "epoch"],
)
def test_tables_as_spreadsheets_save_them_mean_the_same(read, text):
    assert read(text) == MEANT


@pytest.mark.parametrize(
    ("column", "field"),
    [
        *((name, "visibility") for name in ("private", "visiblity", "Is Public", "privacy")),
        ("deleted", "delete"),
        ("uploader", "uploader_id"),
    ],
)
def test_a_column_that_may_be_meant_as_a_field_stops_the_manifest(read, column, field):
    text = f"video_id,uri,{column}\na,s3://b/a.mp4,true\n"
    with pytest.raises(ResightError, match=f"line 1: the column '{column}' is no field: call it {field}"):
        read(text)
    assert read(text, ignored=[column]) == [Upload(video_id="a", uri="s3://b/a.mp4")]


def test_another_column_is_named_once_and_makes_no_private_video_public(read, caplog):
    with caplog.at_level(logging.WARNING, "resight"):
        first, second = read("video_id,uri,status\na,s3://b/a,live\nb,s3://b/b,Private\n")
    assert caplog.text.count("'status' is no field") == 1
    assert first.video_id == "a"
    assert "line 3: the column 'status' is no field: call it visibility" in second


def test_a_misspelt_name_refuses_its_line_of_json(read):
    lines = (
        '{"video_id": "a", "uri": "s3://b/a", "visiblity": "private"}\n{"video_id": "old", "delete": true}'
    )
    first, second = read(lines, "list.jsonl")
    assert ("line 1: the column 'visiblity'" in first, second) == (True, MEANT[1])


@pytest.mark.parametrize("time", ["46085", "46085.5", "20260304", "202603041230", "03/04/2026", "-1"])
def test_an_ambiguous_time_is_refused_with_its_line_and_the_fix(read, time):
    refusal, deletion = read(TABLE.replace("2026-03-04", time))
    assert all(part in refusal for part in ("line 2", f"'{time}'", "2026-03-04T12:30:00Z"))
    assert deletion == MEANT[1]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1.23457E+15,true", "rounded"),
        ("#N/A,true", "spreadsheet's error"),
        ("a,b,true", "no heading"),
        ('"a,true\nb,true', "close the quote"),
    ],
)
def test_a_row_that_would_name_another_video_is_refused(read, row, cause):
    [refusal] = read(f"video_id,delete\n{row}\n")
    assert ("line 2" in refusal, cause in refusal) == (True, True)


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("id,uri\na,b\n", "utf-8", "no heading video_id"),
        ("video_id,Video ID\n", "utf-8", "given twice"),
        (TABLE, "utf-16", "save it as UTF-8"),
    ],
)
def test_a_fault_of_the_whole_table_is_named(read, text, encoding, cause):
    with pytest.raises(ResightError, match=cause):
        read(text, encoding=encoding)
