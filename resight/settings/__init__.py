"""Every setting, from flags, RESIGHT_* variables and one TOML file."""

import json
import os
import tomllib
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)
from pydantic_settings.sources import InitSettingsSource

from resight.errors import ResightError
from resight.settings.copies import CopySettings
from resight.settings.kafka import BrokerSettings, ConsumerSettings, TopicSettings
from resight.settings.moderation import ModerationSettings
from resight.settings.presets import PRESETS, Preset
from resight.settings.reid import MatchingSettings, ReidSettings, TrainingSettings
from resight.settings.search import SearchSettings
from resight.settings.service import (
    ApiSettings,
    ConsoleSettings,
    FetchingSettings,
    MonitoringSettings,
    PipelineSettings,
    RetentionSettings,
)
from resight.settings.stores import StoreSettings
from resight.settings.video import VideoSettings
from resight.settings.vision import DetectionSettings, InferenceSettings, TrackingSettings

TRAINED_SETTINGS = "settings.json"
"""This file of a model folder holds its calibration."""


class Settings(BaseSettings):
    """Each of these wins over the next: arguments, variables, the file, a model folder, the preset."""

    model_config = SettingsConfigDict(
        env_prefix="RESIGHT_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        frozen=True,
        extra="forbid",
    )

    config: Path | None = None
    """Settings are read from this TOML file.

    By default it is resight.toml in the user's configuration folder, if that is there.
    """
    data: Path = Field(default_factory=lambda: platformdirs.user_data_path("resight"))
    """This folder holds the catalog, the index and the blobs, unless a URL puts one elsewhere."""
    catalog: str | None = None
    """This SQLAlchemy URL names a PostgreSQL or SQLite catalog.

    By default the catalog is an SQLite file in the data folder.
    """
    index: str | None = None
    """This URL names a Qdrant server. By default the index is Qdrant Edge, in the data folder."""
    blobs: str | None = None
    """This file: or s3: URL says where blobs are kept. By default they are in the data folder."""
    kafka: str | None = None
    """This lists Kafka's bootstrap servers as host:port, with commas.

    Without it, a service processes uploads itself.
    """
    upload_roots: Annotated[tuple[str, ...], NoDecode] = ()
    """An upload may name a file only under these file:, s3: and https: prefixes.

    A variable lists them with commas.
    """

    preset: Preset = "default"
    """The preset says how much work a video gets. More finds more objects, and takes longer."""
    video: VideoSettings = VideoSettings()
    trained: Path | None = None
    """The networks use this model folder, which `resight train` wrote."""
    face_models: Path | None = None
    """This folder holds YuNet and SFace, and naming it turns face recognition on."""

    training: TrainingSettings = TrainingSettings()
    api: ApiSettings = ApiSettings()
    console: ConsoleSettings = ConsoleSettings()
    retention: RetentionSettings = RetentionSettings()
    fetching: FetchingSettings = FetchingSettings()
    stores: StoreSettings = StoreSettings()
    inference: InferenceSettings = InferenceSettings()
    detection: DetectionSettings = DetectionSettings()
    tracking: TrackingSettings = TrackingSettings()
    reid: ReidSettings = ReidSettings()
    matching: MatchingSettings = MatchingSettings()
    search: SearchSettings = SearchSettings()
    copies: CopySettings = CopySettings()
    moderation: ModerationSettings = ModerationSettings()
    pipeline: PipelineSettings = PipelineSettings()
    broker: BrokerSettings = BrokerSettings()
    topics: TopicSettings = TopicSettings()
    consumer: ConsumerSettings = ConsumerSettings()
    monitoring: MonitoringSettings = MonitoringSettings()

    def embedded_in(self, data: Path) -> "Settings":
        """Keep the same analysis, with every store in one folder and no server."""
        return self.model_copy(update={"data": data} | dict.fromkeys(("catalog", "index", "blobs", "kafka")))

    @field_validator("upload_roots", mode="before")
    @classmethod
    def _split(cls, roots: Any) -> Any:
        return (
            [root.strip() for root in roots.split(",") if root.strip()] if isinstance(roots, str) else roots
        )

    @field_validator("data", "trained", "face_models")
    @classmethod
    def _anchor(cls, folder: Path | None) -> Path | None:
        return folder and folder.expanduser().resolve()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        named = init_settings().get("config") or os.environ.get("RESIGHT_CONFIG")
        given = init_settings, env_settings, InitSettingsSource(settings_cls, _read_file(named))
        trained, preset = (
            next(filter(None, (source().get(name) for source in given)), None)
            for name in ("trained", "preset")
        )
        implied = _read_trained(trained) if trained else {}, PRESETS.get(str(preset), {})
        return *given, *(InitSettingsSource(settings_cls, deepcopy(values)) for values in implied)


def load_settings(**overrides: Any) -> Settings:
    """Gather the settings, or say in plain words which of them are wrong."""
    try:
        return Settings(**overrides)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise ResightError(f"bad setting {'; '.join(faults)}") from error
    except SettingsError as error:
        raise ResightError(f"bad setting: {error}") from error


def _read_file(named: Path | str | None) -> dict[str, Any]:
    path = Path(named).expanduser() if named else platformdirs.user_config_path("resight") / "resight.toml"
    if not named and not path.exists():
        return {}
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ResightError(f"cannot read the settings in {path}: {error}") from error


def _read_trained(folder: Path | str) -> dict[str, Any]:
    try:
        return dict(json.loads((Path(folder).expanduser() / TRAINED_SETTINGS).read_bytes()))
    except (OSError, ValueError) as error:
        raise ResightError(
            f"trained: {folder} is not a folder that `resight train` wrote: {error}"
        ) from error
