"""The service that shows, adds to and undoes what descriptions have learnt."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from resight.errors import ConflictError, RequestError, UnknownBankError
from resight.identifiers import as_text
from resight.moderation.banks.service import VIEW_SIDE, Banks
from resight.moderation.learning import examples
from resight.moderation.texts import MAX_NAME, checked_actor, checked_text
from resight.settings import Settings
from resight.storage.catalog import Catalog
from resight.v1.moderation_pb2 import KIND_DESCRIPTION
from resight.v1.recognition_pb2 import Example

if TYPE_CHECKING:
    from resight.vision.instance_search.example_files import Box


class Examples:
    """Threads may share it, and every call may block. A moderator's decision adds an example by itself.

    New uploads meet a change at once. Earlier ones do once the entry's job is done: see `Banks.settle`.
    """

    def __init__(self, settings: Settings, catalog: Catalog, banks: Banks, actor: str = "") -> None:
        self._settings, self._catalog, self._banks, self._actor = settings, catalog, banks, actor

    def listed(self, entry_id: str) -> list[Example]:
        """List the examples that a description learns from, newest first."""
        return examples.listed(self._catalog, self._description(entry_id))

    def add(
        self,
        entry_id: str,
        picture: bytes,
        *,
        positive: bool = True,
        box: "Box | None" = None,
        name: str = "",
        actor: str = "",
    ) -> Example:
        """Add a picture that shows what a description means, or that does not. Raises PictureError."""
        import cv2

        from resight.rendering.thumbnails import still
        from resight.search.descriptions import picture_encoder
        from resight.search.frame_outputs import as_bytes
        from resight.vision.instance_search.example_files import read_picture

        example = Example(
            entry_id=self._description(entry_id),
            positive=positive,
            name=checked_text(name, "an example's name", MAX_NAME) or "picture",
            added_by=checked_actor(actor or self._actor),
        )
        pixels = read_picture(picture, self._settings.search.example, box)
        example.example_id = examples.id_for(pixels.tobytes())
        vector = as_bytes(picture_encoder(self._settings.inference)(pixels))
        thumbnail = still(cv2.imencode(".jpg", pixels)[1].tobytes(), VIEW_SIDE)
        if not examples.add_picture(self._catalog, example, vector, thumbnail):
            raise ConflictError(f"the entry {entry_id} was removed meanwhile")
        return example

    def forget(self, entry_id: str, example_ids: Collection[str] | None = None, *, actor: str = "") -> int:
        """Undo what was learnt from some examples, or from all, and count them. No decision is changed.

        An example of a decision is also named by its video's id.
        """
        actor, known = checked_actor(actor or self._actor), self.listed(entry_id)
        if example_ids is not None:
            ids = {
                name: each.example_id for each in known for name in (each.video_id, each.example_id) if name
            }
            if unknown := [each for each in example_ids if each not in ids]:
                raise UnknownBankError(f"the entry has no example with the id {as_text(unknown[0])}")
            example_ids = {ids[each] for each in example_ids}
        return examples.forget(self._catalog, actor, entry_id, example_ids)

    def thumbnail(self, entry_id: str, example_id: str) -> bytes:
        """Return a JPEG of a picture that was added."""
        if (jpeg := examples.thumbnail(self._catalog, entry_id, example_id)) is None:
            raise UnknownBankError(f"the entry has no picture with the id {example_id}")
        return jpeg

    def _description(self, entry_id: str) -> str:
        if (entry := self._banks.entry(entry_id)).kind != KIND_DESCRIPTION:
            raise RequestError(f"{entry.name} is no description, and only a description learns")
        return entry.entry_id
