"""Groups tracklets into objects, with the query-set update (Qiu et al. 2021, section 3.3)."""

from collections.abc import Sequence

import numpy as np

from resight.models.arrays import Array
from resight.settings.reid import GroupingSettings
from resight.vision.reid.kinds import SCENE, kind_of
from resight.vision.tracking.tracklets import Tracklet


def group_across_shots(
    tracklets: Sequence[Tracklet], vectors: Array, settings: GroupingSettings
) -> list[list[Tracklet]]:
    """Each object's tracklets. `tracklets` come in order of their shots.

    An object is known by its query set: at first, the tracklet that began it. A shot's tracklets are
    taken best match first, so that a look-alike cannot claim an object whose true tracklet is there too.
    """
    owners = np.full(len(tracklets), -1)
    in_query_set = np.zeros(len(tracklets), bool)
    is_scene = np.array([tracklet.label == SCENE for tracklet in tracklets])
    is_person = [kind_of(tracklet.label) == "person" for tracklet in tracklets]
    bars = np.where(is_person, settings.person_link_similarity, settings.link_similarity)
    objects: list[list[Tracklet]] = []

    def surplus(number: int) -> Array:
        """By how much each query tracklet passes the bar; minus infinity if it cannot be joined."""
        rivals = [owners[other] for other in shot if tracklets[other].coincides(tracklets[number])]
        open_to_it = in_query_set & (is_scene == is_scene[number]) & ~np.isin(owners, rivals)
        return np.where(open_to_it, vectors @ vectors[number] - np.maximum(bars, bars[number]), -np.inf)

    shots = np.array([tracklet.shot for tracklet in tracklets])
    for shot in (np.flatnonzero(shots == number).tolist() for number in np.unique(shots)):
        waiting = list(shot)
        while waiting:
            number, nearness = max(((one, surplus(one)) for one in waiting), key=lambda pair: pair[1].max())
            waiting.remove(number)
            if nearness.max() >= 0:
                owner = owners[nearness.argmax()]
                margin = _margin(vectors[in_query_set] @ vectors[number], owners[in_query_set] == owner)
                in_query_set[number] = settings.update_query_set and margin > settings.update_margin
            else:
                owner = len(objects)
                objects.append([])
                in_query_set[number] = True
            owners[number] = owner
            objects[owner].append(tracklets[number])
    return objects


def _margin(similarities: Array, matched: Array) -> float:
    """The mean similarity among the matched query tracklets, less that among the unmatched."""
    return float(similarities[matched].mean() - (0 if matched.all() else similarities[~matched].mean()))
