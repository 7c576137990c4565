import pytest
import typer

from resight.cli.commands import settings_from
from resight.errors import ResightError
from resight.settings import load_settings


def test_flags_win_over_variables_and_variables_over_the_file(tmp_path, monkeypatch):
    config = tmp_path / "resight.toml"
    config.write_text("[video.limits]\nmax_bytes = 1\nmax_pixels = 1\nmax_duration_s = 1\n", "utf-8-sig")
    monkeypatch.setenv("RESIGHT_VIDEO__LIMITS__MAX_PIXELS", "2")
    monkeypatch.setenv("RESIGHT_VIDEO__LIMITS__MAX_DURATION_S", "2")

    limits = settings_from(None, config, ["video.limits.max_duration_s=3"]).video.limits

    assert (limits.max_bytes, limits.max_pixels, limits.max_duration_s) == (1, 2, 3)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[matching]\ncandidats = 3", "matching.candidats"),
        ("[matching]\ncandidates = -1", "matching.candidates"),
        ("dta = 'x'", "dta"),
        ("[matching", "resight.toml"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, named):
    (tmp_path / "resight.toml").write_text(text)
    with pytest.raises(ResightError, match=named):
        load_settings(config=tmp_path / "resight.toml")


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(ResightError, match=r"absent\.toml"):
        load_settings(config=tmp_path / "absent.toml")


@pytest.mark.parametrize("assignments", [["matching.candidates"], ["matching=1", "matching.candidates=2"]])
def test_a_malformed_assignment_is_refused(assignments):
    with pytest.raises(typer.BadParameter):
        settings_from(None, None, assignments)
