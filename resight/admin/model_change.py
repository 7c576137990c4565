"""Moves stored videos to the model that the settings name, in steps that each leave lookups working.

An object gains the new model's embeddings beside its old ones. Once all have them, each video is
switched to the new ones and matched again. Only then do the old ones go.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from resight.consumers.features import describe_tracklets
from resight.damage import marks
from resight.damage.blobs import set_aside
from resight.errors import DamagedBlobError
from resight.matches.candidates import find_neighbours
from resight.matches.embeddings import embedding_messages, set_embeddings
from resight.matches.similar_videos import index_video
from resight.models.embedder import Embedder
from resight.settings import Settings
from resight.storage.catalog import analyses
from resight.storage.catalog.analyses import MajorObject
from resight.storage.stores import Stores
from resight.storage.vision_messages import read_tracklet
from resight.v1.analysis_pb2 import Embedding
from resight.v1.stored_pb2 import Analysis, EntryContents
from resight.videos import results


class ModelChange:
    """Moves videos to the new model. Each step takes one video's id, and may be taken again."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings, self._stores = settings, stores
        self._model_id = settings.reid.model_id

    def embed(self, video_id: str) -> None:
        majors = self._majors(video_id)
        if all(any(map(self._is_new, major.embeddings)) for major in majors):
            return
        try:
            majors = self._with_new_embeddings(majors)
        except DamagedBlobError as error:
            set_aside(self._stores, error, video_id)
            return
        except KeyError:
            if [major.key for major in self._majors(video_id)] == [major.key for major in majors]:
                raise
            return  # it was replaced or deleted meanwhile, keyframes and all
        self._stores.index().add(majors)  # first: the catalog's word is what makes this step done
        set_embeddings(self._stores.catalog, majors)

    def switch(self, video_id: str) -> None:
        self.embed(video_id)
        majors = self._rewrite(video_id, lambda own: sorted(own, key=self._is_new, reverse=True))
        if majors:
            index_video(video_id, self._stores)
            found = find_neighbours(majors, self._settings, self._stores)
            results.replace_matches(self._stores.catalog, video_id, majors[0].key.revision, found)

    def finish(self, video_id: str) -> bool:
        """Return whether the video was late: it came, with the old model, after the other steps passed it."""
        late = any(not self._is_new(major.embeddings[0]) for major in self._majors(video_id))
        if late:
            self.switch(video_id)
        self._rewrite(video_id, lambda own: list(filter(self._is_new, own)) or own)
        return late

    def describe(
        self, analysis: Analysis | EntryContents, object_ids: Sequence[str]
    ) -> dict[str, list[Embedding]]:
        """Embed some objects with the new model. Raises KeyError for one that the analysis lacks."""
        objects = {one.object_id: one for one in analysis.objects}
        tracklets = {each: list(map(read_tracklet, objects[each].tracklets)) for each in object_ids}
        wanted = [tracklet for own in tracklets.values() for tracklet in own]
        appearances = describe_tracklets(
            wanted, analysis.keyframes, self._stores.blobs, self._embedder, self._settings
        )
        return {
            each: embedding_messages(each, [view for one in own for view in appearances[one]], self._settings)
            for each, own in tracklets.items()
        }

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self._settings.reid, self._settings.inference)

    def _with_new_embeddings(self, majors: Sequence[MajorObject]) -> list[MajorObject]:
        analysis = analyses.analysis_of(self._stores.catalog, majors[0].key.video_id)
        new = self.describe(analysis, [major.key.object_id for major in majors])
        return [replace(major, embeddings=[*major.embeddings, *new[major.key.object_id]]) for major in majors]

    def _rewrite(
        self, video_id: str, change: Callable[[Sequence[Embedding]], Sequence[Embedding]]
    ) -> list[MajorObject]:
        majors = [replace(major, embeddings=change(major.embeddings)) for major in self._majors(video_id)]
        set_embeddings(self._stores.catalog, majors)
        return majors

    def _majors(self, video_id: str) -> list[MajorObject]:
        """A damaged video has none to change: it gets the new model's when it is ingested again."""
        catalog = self._stores.catalog
        return [] if marks.is_marked(catalog, video_id) else analyses.majors_of(catalog, video_id)

    def _is_new(self, embedding: Embedding) -> bool:
        return embedding.model_id == self._model_id
