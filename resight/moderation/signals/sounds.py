"""The sound signal: finds banked recordings in every sound track of an upload."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Self

from resight.copies.stored_sound import peaks_of
from resight.models.arrays import Array
from resight.moderation.banks import entries
from resight.moderation.signals import Match, Signal, Tick
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.catalog import outlines
from resight.storage.index.sounds import SoundIndex, TrackKey
from resight.storage.messages import AnalysedVideo
from resight.storage.stores import Stores
from resight.v1.match_pb2 import Changes, Segment
from resight.v1.moderation_pb2 import KIND_SOUND, Evidence
from resight.v1.sound_pb2 import Sound, SoundTrack
from resight.v1.stored_pb2 import EntryContents
from resight.videos import unread_sound
from resight.vision.sound_alignment.alignment import SoundSegment
from resight.vision.sound_alignment.comparison import shared, without_rivals
from resight.vision.sound_alignment.finder import MIN_EVIDENCE, SoundSearch
from resight.vision.sound_alignment.jingles import Jingle, WholeSound, judge
from resight.vision.sound_alignment.triplets import windows

SURE_EVIDENCE = 70.0
"""A segment with less evidence is inconclusive. Songs with one beat, scale and instrument reach 30."""
SCORE_EVIDENCE = 100.0
"""The evidence that scores 0.63. Each further such amount closes as much of the gap to 1."""
HELD_TRACKS = 64


@dataclass(frozen=True, slots=True)
class _Track:
    stored: SoundTrack
    peaks: Array
    is_sound_file: bool

    @classmethod
    def of(cls, sound: Sound, stored: SoundTrack, blobs: Blobs) -> Self:
        return cls(stored, peaks_of(stored, blobs), sound.is_sound_file)


_Shared = dict[SoundSegment, str]
"""What an upload shares with an entry, as the upload sees it, with the name of the upload's track."""


class SoundSignal(Signal):
    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._stores, collections = stores, stores.index().collections
        self._entries, self._uploads = SoundIndex(collections, of_banks=True), SoundIndex(collections)

    def index(self, entry_id: str, contents: EntryContents) -> None:
        self._entries.add(
            entry_id, [each.peaks for each in _tracks(contents.media.sound, self._stores.blobs)]
        )

    def check(self, video: AnalysedVideo) -> list[Evidence]:
        found = defaultdict[str, _Shared](dict)
        for key, upload, entry, segments in self._search(video.media.sound, self._entries, self._entry_sound):
            found[key.owner_id] |= _without_jingles(segments, upload, entry)
        return [_evidence(entry_id, own) for entry_id, own in found.items() if own]

    def look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        def sound_of(key: TrackKey) -> Sound | None:
            outline = (
                None if key.owner_id in known else outlines.outline_of(self._stores.catalog, key.owner_id)
            )
            return outline.media.sound if outline and outline.upload.revision == key.revision else None

        self._flag_unread()
        found = defaultdict[tuple[str, int], _Shared](dict)
        for key, entry, upload, segments in self._search(contents.media.sound, self._uploads, sound_of, tick):
            if kept := _without_jingles([each.reversed() for each in segments], upload, entry):
                found[key.owner_id, key.revision] |= kept
        for (video_id, revision), own in found.items():
            known.add(video_id)
            yield Match(video_id, revision, _evidence(entry_id, own))

    def shown_in(self, allowed: EntryContents, entry_id: str) -> Evidence:
        blobs, contents = self._stores.blobs, entries.contents_of(self._stores.catalog, entry_id)
        found = {
            segment: mine.stored.name
            for mine in _tracks(allowed.media.sound, blobs)
            for theirs in (_tracks(contents.media.sound, blobs) if contents else ())
            for segment in shared(mine.peaks, theirs.peaks, windows(mine.peaks))
        }
        return _evidence(entry_id, found) if found else Evidence()

    def _search(
        self,
        sound: Sound,
        index: SoundIndex,
        sound_of: Callable[[TrackKey], Sound | None],
        tick: Tick = lambda _share: None,
    ) -> Iterator[tuple[TrackKey, _Track, _Track, Sequence[SoundSegment]]]:
        """Yield each indexed track that a track of the sound shares something with, and both tracks."""
        open_track = lru_cache(HELD_TRACKS)(partial(self._open, sound_of))

        def open_peaks(key: TrackKey) -> Array | None:
            return track.peaks if (track := open_track(key)) else None

        for number, mine in enumerate(_tracks(sound, self._stores.blobs)):
            search = SoundSearch(mine.peaks, index.best, open_peaks)
            for window in (every := windows(mine.peaks)):
                tick((number + window / len(every)) / len(sound.tracks))
                search.search(window)
            for key, segments in search.segments.items():
                if theirs := open_track(key):
                    yield key, mine, theirs, without_rivals(segments)

    def _open(self, sound_of: Callable[[TrackKey], Sound | None], key: TrackKey) -> _Track | None:
        if (sound := sound_of(key)) is None:
            return None
        return _Track.of(sound, sound.tracks[key.track], self._stores.blobs)

    def _entry_sound(self, key: TrackKey) -> Sound | None:
        contents = entries.matching_contents(self._stores.catalog, [key.owner_id]).get(key.owner_id)
        return contents.media.sound if contents else None

    def _flag_unread(self) -> None:
        """Now that a sound is banked, the earlier uploads whose sound could not be read are partial."""
        limit = 64
        while len(unread := self._uploads.unread(limit)) == limit:
            limit *= 8
        unread_sound.make_partial(self._stores.catalog, [key.owner_id for key in unread])


def _tracks(sound: Sound, blobs: Blobs) -> Iterator[_Track]:
    return (_Track.of(sound, track, blobs) for track in sound.tracks)


def _without_jingles(segments: Sequence[SoundSegment], upload: _Track, entry: _Track) -> _Shared:
    """What may be a jingle keeps the least evidence of a match, so that it calls for review at most."""
    sounds = [WholeSound(each.peaks, each.stored.duration_s) for each in (upload, entry)]
    kept: _Shared = {}
    for segment in segments:
        jingle = judge(segment, *sounds, is_sound_file=entry.is_sound_file)
        if jingle is Jingle.NO:
            kept[segment] = upload.stored.name
        elif jingle is Jingle.PERHAPS:
            kept[replace(segment, evidence=MIN_EVIDENCE)] = upload.stored.name
    return kept


def _evidence(entry_id: str, found: _Shared) -> Evidence:
    segments = without_rivals(found)
    best = max(segments, key=lambda each: each.evidence)
    return Evidence(
        entry_id=entry_id,
        kind=KIND_SOUND,
        score=round(1 - math.exp(-sum(each.evidence for each in segments) / SCORE_EVIDENCE), 3),
        segments=(
            Segment(
                start_s=round(each.start_s, 3),
                end_s=round(each.end_s, 3),
                other_start_s=round(each.other_start_s, 3),
                other_end_s=round(each.other_end_s, 3),
                inconclusive=each.evidence < SURE_EVIDENCE,
            )
            for each in segments
        ),
        changes=Changes(speed=round(best.speed, 2), pitch_semitones=round(12 * best.pitch, 1) + 0.0),
        sound_track=found[best],
        inconclusive=best.evidence < SURE_EVIDENCE,
    )
