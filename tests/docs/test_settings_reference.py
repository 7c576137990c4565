import re
import runpy
from functools import reduce
from pathlib import Path

import pytest
from pydantic import BaseModel

from resight.settings import Settings

ROOT = Path(__file__).parents[2]
GROUPS = {
    name: field.default
    for name, field in Settings.model_fields.items()
    if isinstance(field.default, BaseModel)
}


@pytest.fixture(scope="module")
def generated():
    return runpy.run_path(str(ROOT / "scripts" / "generate-settings-reference"))["page"]()


def test_the_page_is_not_stale(generated):
    written = (ROOT / "docs" / "reference" / "settings.md").read_text("utf-8")
    assert written == generated, "run scripts/generate-settings-reference"


def test_a_row_gives_a_nested_settings_default_bounds_and_sentence(generated):
    assert re.search(
        r"\| `video.limits.max_duration_s` \| `14400(.0)?` \| a number >.* \| .+\. \|", generated
    )


def test_every_setting_that_the_docs_name_exists():
    not_settings = re.compile(
        r"\.(py|proto|md|yaml|json|submit|delete|replace)$"
    )  # files, and acts in the audit
    named = {
        name
        for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md"))
        for name in re.findall(r"`([a-z_]+(?:\.[a-z0-9_]+)+)`", page.read_text("utf-8"))
        if name.partition(".")[0] in GROUPS and not not_settings.search(name)
    }
    assert len(named) > 50
    assert sorted(name for name in named if not _exists(*name.split("."))) == []


def _exists(group, *names):
    try:
        reduce(getattr, names, GROUPS[group])
    except AttributeError:
        return False
    return True
