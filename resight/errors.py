"""The faults that resight tells apart. Each message names its cause, in words for the user."""


class ResightError(Exception):
    """A fault that is reported by its message alone, with no traceback."""


class VideoError(ResightError):
    """The upload or its file is at fault. Trying again will not help."""


class EventError(VideoError):
    """An event is malformed. `video_id` is empty unless it named a video."""

    def __init__(self, cause: str, video_id: str = "") -> None:
        super().__init__(cause)
        self.video_id = video_id


class PictureError(ResightError):
    """The example of a search is at fault. Trying again will not help."""


class ModelError(ResightError):
    """A network could not be fetched, compiled or loaded. No video is to blame."""


class StoreError(ResightError):
    """The catalog, the index or the blobs are at fault. No video is to blame, and trying again may help."""


class UnknownVideoError(ResightError):
    """No video has the id that was asked for."""
