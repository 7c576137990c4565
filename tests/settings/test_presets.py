import pytest

from resight.errors import ResightError
from resight.settings import Settings, load_settings
from resight.settings.presets import PRESETS


def test_a_setting_wins_over_the_preset_and_leaves_the_rest_of_it(monkeypatch, tmp_path):
    (tmp_path / "own.toml").write_text("[detection]\nanchor_stride = 2")
    monkeypatch.setenv("RESIGHT_PRESET", "fast")
    detection = Settings(config=tmp_path / "own.toml").detection
    assert (detection.anchor_stride, detection.pixels) == (2, PRESETS["fast"]["detection"]["pixels"])
    assert Settings().detection.anchor_stride == PRESETS["fast"]["detection"]["anchor_stride"]


def test_the_videos_of_all_presets_can_be_compared():
    presets = [Settings(preset=name) for name in PRESETS]
    assert len({(each.reid.model_id, each.search.features.long_side) for each in presets}) == 1


def test_an_unknown_preset_is_refused_with_the_known_ones():
    with pytest.raises(ResightError, match=r"preset: .*'fast', 'default' or 'thorough'"):
        load_settings(preset="quick")
