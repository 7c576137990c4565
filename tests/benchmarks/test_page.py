import shutil

from benchmarks.__main__ import PAGE, PARTS, publish, tables
from benchmarks.measuring import Row


def test_a_part_replaces_its_own_table_and_nothing_else(tmp_path):
    rest = "<!-- /one -->\nmore\n<!-- two -->\nkept\n<!-- /two -->\n"
    (page := tmp_path / "page.md").write_text(f"text\n<!-- one -->\nold\n{rest}")
    publish("one", [Row("rate", "2", "3")], page)
    table = "| Figure | Goal | Measured |\n| --- | --- | --- |\n| rate | 2 | 3 |\n"
    assert page.read_text() == f"text\n<!-- one -->\n\n{table}\n{rest}"


def test_rows_with_the_same_columns_share_a_table():
    rows = [
        Row("short", "", {"Time": "1 s", "Memory": "2 GB"}),
        Row("failures", "", "0"),
        Row("long", "", {"Time": "3 s", "Memory": "4 GB"}),
    ]
    assert tables(rows) == (
        "| Figure | Time | Memory |\n| --- | --- | --- |\n| short | 1 s | 2 GB |\n| long | 3 s | 4 GB |\n\n"
        "| Figure | Measured |\n| --- | --- |\n| failures | 0 |\n"
    )


def test_the_page_has_a_place_for_every_part(tmp_path):
    page = shutil.copy(PAGE, tmp_path / PAGE.name)
    for part in PARTS:
        publish(part, [Row("figure", "", "1")], page)
    assert page.read_text("utf-8").count("| figure | 1 |") == len(PARTS)
