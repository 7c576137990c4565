"""Makes the one pass over a video's file, for an upload or a bank's entry."""

from dataclasses import asdict
from pathlib import Path

from resight.storage.blobs import Blobs
from resight.storage.files import Fingerprint
from resight.storage.packs import KeyframeWriter, PackWriter
from resight.v1.analysis_pb2 import Media, Rendition, Shot, Shots, StripPiece
from resight.v1.sound_pb2 import Sound, SoundTrack
from resight.v1.upload_pb2 import Upload
from resight.video import results
from resight.video.decoder import Decoder


def scan_video(decoder: Decoder, path: Path, upload: Upload, file: Fingerprint, blobs: Blobs) -> Shots:
    """Decode a file, and store its keyframes, strip and sound. Raises VideoError if the file is at fault."""
    keyframes, strip = KeyframeWriter(blobs, upload), PackWriter[StripPiece](blobs, upload, "strip")
    summary = decoder.scan(path, keyframes.add, lambda piece: strip.append(StripPiece(), piece.packed))
    return Shots(
        upload=upload,
        keyframes=keyframes.finish(),
        shots=(Shot(start_s=shot.start_s, end_s=shot.end_s) for shot in summary.shots),
        media=Media(
            duration_s=summary.duration_s,
            width=summary.width,
            height=summary.height,
            sha256=file.sha256,
            md5=file.md5,
            partial_cause=summary.partial_cause or "",
            strip=strip.finish(),
            frame_hashes=summary.frame_hashes,
            renditions=(Rendition(**asdict(each)) for each in summary.renditions),
            sound=store_sound(summary.sound, upload, blobs),
        ),
    )


def store_sound(sound: results.Sound, upload: Upload, blobs: Blobs) -> Sound:
    tracks = (
        SoundTrack(
            name=each.name,
            duration_s=each.duration_s,
            blob=blobs.put(upload, "peaks", each.peaks),
            size=len(each.peaks),
            is_hidden=each.is_hidden,
        )
        for each in sound.tracks
        if each.peaks
    )
    return Sound(tracks=tracks, partial_cause=sound.partial_cause or "")
