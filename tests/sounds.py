"""Seeded music, the edits that short videos make to it, and files that hold it."""

from fractions import Fraction
from functools import cache

import av
import numpy as np
from scipy import signal

from resight.video.sound_peaks import SAMPLE_RATE as RATE
from resight.video.sound_peaks import PeakFinder

FPS = 5


@cache
def song(seed, seconds=16, speed=1.0, semitones=0.0):
    """Plucked notes with overtones, on a beat and in a scale that every song shares."""
    random, samples = np.random.default_rng(seed), np.zeros(round((seconds / speed + 1) * RATE))
    times_s = np.arange(RATE // 2) / RATE
    for beat in range(seconds * 5):
        for note in random.choice([0, 2, 4, 5, 7, 9, 11], 2) + 12 * random.integers(0, 3, 2):
            hz, start = 147 * 2 ** ((note + semitones) / 12), round(beat / 5 / speed * RATE)
            tone = sum(np.sin(2 * np.pi * k * hz * times_s) / k for k in (1, 2, 3) if k * hz < RATE / 2)
            samples[start : start + len(tone)] += (
                random.uniform(0.03, 0.1) * tone * np.exp(-9 * speed * times_s)
            )
    return samples[: round(seconds / speed * RATE)]


def cut(samples, start_s, end_s):
    return samples[round(start_s * RATE) : round(end_s * RATE)]


def silence(seconds):
    return np.zeros(round(seconds * RATE))


def hum(seconds, harmonics=19):
    times_s = np.arange(seconds * RATE) / RATE
    return sum(np.sin(2 * np.pi * 50 * k * times_s) / k for k in range(1, harmonics + 1)) / 10


def on_tape(samples, speed):
    """Faster and higher, or slower and lower."""
    ratio = Fraction(speed).limit_denominator(50)
    return signal.resample_poly(samples, ratio.denominator, ratio.numerator)


def noisy(samples):
    return samples + np.random.default_rng(0).normal(0, samples.std(), len(samples))


def in_a_room(samples):
    echo = np.random.default_rng(0).normal(0, 0.03, RATE // 2) * np.exp(-np.arange(RATE // 2) / (RATE / 12))
    return signal.fftconvolve(samples, [1, *echo])[: len(samples)]


def under_a_voice(samples):
    """Syllables of a gliding buzz, 6 dB louder than the sound."""
    times_s = np.arange(len(samples)) / RATE
    phase = 2 * np.pi * np.cumsum(140 + 30 * np.sin(4.1 * times_s) + 20 * np.sin(9.7 * times_s)) / RATE
    voice = sum(np.sin(k * phase) / k for k in range(1, 18)) * np.maximum(0, np.sin(17 * times_s) + 0.3)
    return samples + voice * 2 * samples.std() / voice.std()


def stereo(samples):
    return np.ascontiguousarray(np.column_stack([samples] * 2) if samples.ndim == 1 else samples, np.float32)


def peaks(samples):
    finder = PeakFinder()
    finder.add(stereo(samples))
    return finder.finish()


def write(path, *tracks, pictures=(), codec="aac", rate=16000, delay_s=0):
    """Write a file with these sound tracks, and a video track if there are pictures."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", FPS, {"preset": "ultrafast"}) if len(pictures) else None
        streams = [container.add_stream(codec, rate, layout="stereo") for _ in tracks]
        if video:
            video.height, video.width = pictures[0].shape[:2]
            for number, picture in enumerate(pictures):
                frame = av.VideoFrame.from_ndarray(picture, "bgr24")
                frame.pts = number
                container.mux(video.encode(frame))
            container.mux(video.encode(None))
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(stereo(samples).reshape(1, -1), "flt", "stereo")
            frame.sample_rate, frame.pts, frame.time_base = RATE, round(delay_s * RATE), Fraction(1, RATE)
            container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def video(path, *tracks, **options):
    """Write a plain grey video that lasts as long as its first track."""
    frames = round(len(tracks[0]) / RATE * FPS)
    return write(path, *tracks, pictures=[np.full((48, 64, 3), 90, np.uint8)] * frames, **options)


def with_unknown_codec(path, samples):
    """Write a Matroska video whose sound no decoder reads."""
    path.write_bytes(video(path, samples).read_bytes().replace(b"A_AAC", b"A_XYZ"))
    return path
