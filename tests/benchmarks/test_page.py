from benchmarks.__main__ import PAGE, PARTS, with_rows
from benchmarks.measuring import Row


def test_a_part_replaces_its_own_table_and_nothing_else():
    page = "text\n<!-- one -->\nold\n<!-- /one -->\nmore\n<!-- two -->\nkept\n<!-- /two -->\n"
    written = with_rows(page, "one", [Row(r"a \1", "2×", "3×")])
    assert "old" not in written
    assert r"| a \1 | 2× | 3× |" in written
    assert written.endswith("<!-- /one -->\nmore\n<!-- two -->\nkept\n<!-- /two -->\n")


def test_the_page_has_a_place_for_every_part():
    for part in PARTS:
        assert "| figure | 1 |" in with_rows(PAGE.read_text("utf-8"), part, [Row("figure", "", "1")])
