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

    store = "other"


class CatalogError(StoreError):
    store = "catalog"


class BrokerError(StoreError):
    store = "broker"


class VectorIndexError(StoreError):
    store = "index"


class MissingCollectionError(VectorIndexError):
    """The index answers, and has no collection of that name."""


class BlobsError(StoreError):
    store = "blobs"


class DamagedBlobError(BlobsError):
    """The store answers, but a blob is missing, cut short or changed. Trying again will not help.

    It costs only the video or the entry that the blob belongs to.
    """

    def __init__(self, path: str, fault: str) -> None:
        super().__init__(path, fault)
        self.path = path

    def __str__(self) -> str:
        return "blobs: {} {}".format(*self.args)


class RefusedValueError(VideoError):
    """A store answers, but refuses a value of the request, such as one that is too long for it."""


class UnknownVideoError(ResightError):
    """No video has the id that was asked for."""


class RequestError(ResightError):
    """The request is malformed, or past a stated limit."""


class UnknownObjectError(ResightError):
    """The video has no major object of that id."""


class UnknownBankError(ResightError):
    """No bank has that name, or no entry that id."""


class NameTakenError(RequestError):
    """There is a bank of that name already."""


class ConflictError(ResightError):
    """The video has changed since the caller last saw it."""


class UnknownCallerError(ResightError):
    """The request has no token, or one that is unknown or revoked."""


class ForbiddenError(ResightError):
    """The request asks for more than its caller has the right to."""


class BusyError(ResightError):
    """There is no room for the request now, and there may be later."""
