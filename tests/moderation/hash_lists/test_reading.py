import json
import random

import pytest

from resight.errors import RequestError
from resight.moderation.hash_lists.hashes import LABELS, Line, spelt
from resight.moderation.hash_lists.reading import read_list

A, B, M = "2d6b1af3" * 8, "5feb5321" * 8, "d41d8cd9" * 4
VIDEO = json.dumps([f"{A},100,0.000", f"{B},90,1.500"])
IN_A_CELL = '"' + VIDEO.replace('"', '""') + '"'


@pytest.fixture
def read(tmp_path):
    def read(content):
        (path := tmp_path / "list").write_bytes(content if isinstance(content, bytes) else content.encode())
        return [told(each) for each in read_list(path, "list.txt")]

    return read


def told(each):
    if not isinstance(each, Line):
        return f"{each.line}: {each.cause}"
    said = {"id": each.external_id, "reason": each.reason, "name": each.name, "quality": each.quality}
    return LABELS.get(each.type), spelt(each.type, each.value), {key: it for key, it in said.items() if it}


@pytest.mark.parametrize(
    ("text", "label", "value", "said"),
    [
        (A, None, A, {}),
        (f"\ufeff# from a partner\r\n\r\n  0x{A.upper()}  \r\n", None, A, {}),
        (f"sha256:{A}", "SHA-256", A, {}),
        (f"pdq {A}", "PDQ", A, {}),
        (f"video_md5 {M} 'Partners' POSITIVE a,b", "MD5", M, {"reason": "'Partners' POSITIVE a,b"}),
        (f"vpdq {VIDEO}", "vPDQ", VIDEO, {}),
        (f"{A},98,a, b.jpg", "PDQ", A, {"quality": 98, "name": "a,b.jpg"}),
        (f"hash={A},norm=128,delta=0,quality=70,filename=a.png", "PDQ", A, {"quality": 70, "name": "a.png"}),
        (f"{M}  my clip, cut.mp4", "MD5", M, {"name": "my clip, cut.mp4"}),
        (f"SHA256 (a.mp4) = {A}", "SHA-256", A, {"name": "a.mp4"}),
        (f"{A},7,Stolen", None, A, {"id": "7", "reason": "Stolen"}),
        (f"#7;{M};Stolen, twice", "MD5", M, {"id": "#7", "reason": "Stolen, twice"}),
        (f"{M}\tpdq\t{A}", "PDQ", A, {"id": M}),
        (f"{A},spam", None, A, {"reason": "spam"}),
        (f"id,hash,reason\n1,{M},Spam, and fraud,,", "MD5", M, {"id": "1", "reason": "Spam, and fraud"}),
        (json.dumps({"count": 1, "hashes": [M]}), "MD5", M, {}),
        (f"Hash\n{M}", "MD5", M, {}),
        (f"Case,Code\n007,{M}", "MD5", M, {"id": "007"}),
        (
            f'sep=;\nOur list;;\n\nID;PDQ Hash;Reason\n1;="{A}";"Two\nlines"\n;;\nID;PDQ Hash;Reason',
            *("PDQ", A, {"id": "1", "reason": "Two\nlines"}),
        ),
        (f"id,type,hash,url\n{M},image,{A},https://a.example/", None, A, {"id": M}),
        (
            f"signal_type,signal_str,collab,category,tags\nvpdq,{IN_A_CELL},Partners,POSITIVE_CLASS,",
            *("vPDQ", VIDEO, {"reason": "Partners; POSITIVE_CLASS"}),
        ),
        (json.dumps({"data": [{"indicator": A, "type": "HASH_PDQ", "id": 5}]}), "PDQ", A, {"id": "5"}),
        (json.dumps(json.loads(VIDEO), indent=2), "vPDQ", VIDEO, {"name": "list.txt"}),
        (f"0,100,{A},0.000\n45,90,{B},1.500\n", "vPDQ", VIDEO, {"name": "list.txt"}),
        (f"sep=,\n0.0,100.0,{A},0\n45.0,90.0,{B},1.5E+00", "vPDQ", VIDEO, {"name": "list.txt"}),
        (f"pdq,quality\n{A},N/A", "PDQ", A, {}),
        (f"frame;quality;hash;seconds\n45;90;{B};1,5\n0;100;{A};0", "vPDQ", VIDEO, {"name": "list.txt"}),
    ],
)
def test_each_form_gives_its_hash(read, text, label, value, said):
    assert read(text) == [(label, value, said)]


@pytest.mark.parametrize("listed", [[A, B], [M, M[::-1], M[1:] + "0"]])
def test_a_row_without_headings_loses_none_of_its_hashes(read, listed):
    assert [(value, said) for _, value, said in read(",".join(listed))] == [(each, {}) for each in listed]


def test_a_row_may_hold_several_hashes_and_a_file_several_videos(read):
    assert read(f"id,md5,sha256\n1,{M},{A}\n2,,{B}") == [
        ("MD5", M, {"id": "1"}),
        ("SHA-256", A, {"id": "1"}),
        ("SHA-256", B, {"id": "2"}),
    ]
    assert [len(json.loads(each[1])) for each in read(f"0,99,{A},0\n1,99,{A},1\n0,99,{B},0")] == [2, 1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"pdq,{A[:-1]},", "is no hash"),
        (f"pdq,{M},", "PDQ has 64 digits, and this has 32"),
        ("md5,1.23457E+31,", "a spreadsheet has rounded"),
        (f",{A[:40]},", "SHA-1 is not read"),
        ("video_tmk_pdqf,AAAA,", "video_tmk_pdqf is not read"),
        (f"url_md5,{M},", "url_md5 is not read"),
        ('vpdq,"[""cut short', "not whole JSON"),
        (f'vpdq,"[""{A},101,0""]",', "quality must be a number from 0 to 100"),
        (f"pdq,{A},caf\udce9", "not UTF-8"),
        ("pdq,,forgotten", "it has no hash"),
    ],
)
def test_a_bad_line_is_named_and_costs_no_other(read, line, cause):
    text = f'signal_type,hash,reason\npdq,{A},\n{line}\npdq,{B},"Last"\n'

    first, bad, last = read(text.encode(errors="surrogateescape"))

    assert (first[1], last[1]) == (A, B)
    assert bad.startswith("3: ")
    assert cause in bad


def test_a_bad_first_line_is_no_heading(read):
    bad, good = read(f"pdq,unknown\npdq,{A}")

    assert bad.startswith("1: ")
    assert good == ("PDQ", A, {})


@pytest.mark.parametrize(
    ("content", "cause"), [(b"TMK1FVECPDQF\0\0", "TMK is not read"), (A.encode("utf-16"), "save it as UTF-8")]
)
def test_a_file_of_another_format_is_refused_by_name(read, content, cause):
    with pytest.raises(RequestError, match=cause):
        read(content)


def test_no_text_breaks_the_reader(read):
    pieces = [A, M, VIDEO, "pdq", "vpdq", "hash", "id", "hash=", "7", "a.jpg", *',;\t| "\n\n[]{}#=\x0c²']
    chance = random.Random(0)
    for _ in range(500):
        found = read("".join(chance.choices(pieces, k=chance.randint(1, 12))) + f"\n\n{B}\n")
        assert found[-1][1] == B or isinstance(found[-1], str)
