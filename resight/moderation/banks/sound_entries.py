"""Makes the contents of a sound entry, from a file or from a stored video."""

from collections.abc import Iterator
from pathlib import Path

from resight.copies.stored_sound import peaks_of
from resight.errors import RequestError, VideoError
from resight.storage.blobs import Blobs
from resight.storage.retained_blobs import entry_folder
from resight.v1.stored_pb2 import Analysis, EntryContents
from resight.video.decoder import Decoder
from resight.video.results import Sound, SoundTrack
from resight.video.sound_peaks import read_peaks
from resight.vision.sound_alignment.comparison import is_audible


def of_file(path: Path, decoder: Decoder, blobs: Blobs, entry_id: str) -> EntryContents:
    contents = of_sound(decoder.listen(path), blobs, entry_id)
    contents.media.sound.is_sound_file = decoder.is_sound_file(path)
    return contents


def of_stored_video(video: Analysis, blobs: Blobs, entry_id: str) -> EntryContents:
    if not video.media.HasField("sound"):
        raise RequestError(f"{video.upload.video_id} was stored without its sound: ingest it again")

    def tracks() -> Iterator[SoundTrack]:
        for each in video.media.sound.tracks:
            yield SoundTrack(each.name, each.duration_s, peaks_of(each, blobs).tobytes(), each.is_hidden)

    return of_sound(Sound(tuple(tracks()), video.media.sound.partial_cause), blobs, entry_id)


def of_sound(sound: Sound, blobs: Blobs, entry_id: str) -> EntryContents:
    """The contents have no hash of the file, which would make them match as footage too."""
    if sound.partial_cause:
        raise VideoError(f"a bank takes only whole sounds, and {sound.partial_cause}")
    contents = EntryContents()
    for track in sound.tracks:
        if not track.is_hidden and is_audible(read_peaks(track.peaks)):
            blob = blobs.keep(entry_folder(entry_id), "peaks", track.peaks)
            contents.media.sound.tracks.add(
                name=track.name, duration_s=track.duration_s, blob=blob, size=len(track.peaks)
            )
            contents.media.duration_s = max(contents.media.duration_s, track.duration_s)
    if not contents.media.sound.tracks:
        raise VideoError("it has no sound to match: silence, a steady tone or a moment is too little")
    return contents
