import shutil

from benchmarks.__main__ import DOCS, PARTS, publish
from benchmarks.measuring import Row


def test_a_part_replaces_its_own_table_and_nothing_else(tmp_path):
    rest = "<!-- /one -->\nmore\n<!-- two -->\nkept\n<!-- /two -->\n"
    (page := tmp_path / "page.md").write_text(f"text\n<!-- one -->\nold\n{rest}")
    publish("one", [Row("rate", "2", "3")], tmp_path)
    table = "| Figure | Goal | Measured |\n| --- | --- | --- |\n| rate | 2 | 3 |\n"
    assert page.read_text() == f"text\n<!-- one -->\n\n{table}\n{rest}"


def test_the_docs_have_a_place_for_every_part(tmp_path):
    docs = shutil.copytree(DOCS, tmp_path / "docs")
    for part in PARTS:
        publish(part, [Row("figure", "", "1")], docs)
    assert sum(page.read_text("utf-8").count("| figure | 1 |") for page in docs.glob("*.md")) == len(PARTS)
