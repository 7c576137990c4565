"""Groups tracklets into objects, with the query-set update (Qiu et al. 2021, section 3.3)."""

from collections.abc import Sequence

import numpy as np

from resight.models.arrays import Array
from resight.settings.reid import GroupingSettings
from resight.vision.reid.kinds import SCENE, kind_of
from resight.vision.reid.person_head import PersonHead
from resight.vision.tracking.tracklets import Tracklet

GROUPING_WEIGHTS = (1, 2, 0.3)
"""The parts have these weights here. Colours count little, as shots are often filtered differently."""
LINK_SIMILARITY = 0.6
"""From this similarity a tracklet joins an object. Lower joins more views, and more strangers."""
PERSON_LINK_SIMILARITY = 0.69
"""People need this similarity instead, since they all look somewhat alike."""
TRACKED_SIMILARITY = 0.3
"""What the tracker followed over a doubtful cut needs only this, since an effect may have changed it."""
OTHER_HEAD_SIMILARITY = 0.88
"""People whose heads differ need this similarity, which one who has merely turned their head still has."""
OTHER_HEAD_DISTANCE, SEEN_HEAD_VISIBILITY = 0.11, 0.5
"""Two heads differ if they are further apart than this, and both are at least this visible."""
UPDATE_MARGIN = 0.2
"""A tracklet enters the query set if it is this much nearer its object than the rest: the paper's delta."""


def group_across_shots(
    tracklets: Sequence[Tracklet],
    vectors: Array,
    settings: GroupingSettings,
    heads: Sequence[PersonHead | None] = (),
) -> list[list[Tracklet]]:
    """Return each object's tracklets. `tracklets` come in order of their shots, and people have `heads`.

    An object is known by its query set: at first, the tracklet that began it. A shot's tracklets are
    taken best match first, so that a look-alike cannot claim an object whose true tracklet is there too.
    """
    owners = np.full(len(tracklets), -1)
    in_query_set = np.zeros(len(tracklets), bool)
    is_scene = np.array([tracklet.label == SCENE for tracklet in tracklets])
    is_person = [kind_of(tracklet.label) == "person" for tracklet in tracklets]
    thresholds = np.where(is_person, PERSON_LINK_SIMILARITY, LINK_SIMILARITY)
    seen = {at: head for at, head in enumerate(heads) if head and head.visibility >= SEEN_HEAD_VISIBILITY}
    with_head, head_vectors = np.array(list(seen)), np.array([head.vector for head in seen.values()])
    tracks = np.array([tracklet.track for tracklet in tracklets], float)  # NaN, for none, equals nothing
    objects: list[list[Tracklet]] = []

    def surplus(number: int) -> Array:
        """Return by how much each query tracklet passes the threshold: -inf if it cannot be joined."""
        rivals = [owners[other] for other in shot if tracklets[other].coincides(tracklets[number])]
        on_its_track = (tracks == tracks[number]) & (owners >= 0)
        open_to_it = (in_query_set | on_its_track) & (is_scene == is_scene[number]) & ~np.isin(owners, rivals)
        needed = np.where(on_its_track, TRACKED_SIMILARITY, np.maximum(thresholds, thresholds[number]))
        if number in seen:
            differs = 1 - head_vectors @ seen[number].vector > OTHER_HEAD_DISTANCE
            needed[with_head[differs]] = OTHER_HEAD_SIMILARITY
        return np.where(open_to_it, vectors @ vectors[number] - needed, -np.inf)

    shots = np.array([tracklet.shot for tracklet in tracklets])
    for shot in (np.flatnonzero(shots == number).tolist() for number in np.unique(shots)):
        waiting = list(shot)
        while waiting:
            number, surpluses = max(((one, surplus(one)) for one in waiting), key=lambda pair: pair[1].max())
            waiting.remove(number)
            if surpluses.max() >= 0:
                owner = owners[surpluses.argmax()]
                margin = _margin(vectors[in_query_set] @ vectors[number], owners[in_query_set] == owner)
                in_query_set[number] = settings.update_query_set and margin > UPDATE_MARGIN
            else:
                owner = len(objects)
                objects.append([])
                in_query_set[number] = True
            owners[number] = owner
            objects[owner].append(tracklets[number])
    return objects


def _margin(similarities: Array, matched: Array) -> float:
    """Return the mean similarity among the matched query tracklets, less that among the unmatched."""
    return float(similarities[matched].mean() - (0 if matched.all() else similarities[~matched].mean()))
