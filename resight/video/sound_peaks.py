"""Reduces sound to its peaks: the moments and pitches at which it gets louder most sharply.

Pitch is counted in octaves, so a change of speed or pitch stretches or shifts the peaks and keeps their
pattern. A peak is a rise, which an echo hardly moves, and of which silence and hum have none.
"""

from functools import cache

import cv2
import numpy as np

from resight.models.arrays import Array

SAMPLE_RATE = 8000
PEAK = np.dtype([("time_s", "<f4"), ("octave", "<f2"), ("level", "<f2")])
"""A peak's time, its octaves above `LOWEST_HZ`, and its decibels above what surrounds it."""

WINDOW = 768
HOP = 128
LOWEST_HZ = 110
BANDS_AN_OCTAVE = 48
BANDS = 5 * BANDS_AN_OCTAVE
BLUR = (0.7, 2.0)
"""The deviations by which the spectrogram is smoothed, in bands and in frames."""
RISE_FRAMES = 4
MIN_RISE = 0.1
"""The share of its amplitude that a band must have gained within `RISE_FRAMES`."""
MIN_AMPLITUDE = 0.01
"""About what a tone at 85 dB below full scale gives. Dither is quieter."""
MIN_SHARE_OF_LOUDEST = 0.003
"""What lies 50 dB under the loudest band of its frame is a codec's noise."""
STEADY_FRAMES = 41
MIN_SHARE_OF_WHOLE = 0.04
"""Sound is a hum where no band, in so many frames, gains this share of the whole sound's amplitude."""
NEIGHBOURHOOD = np.ones((11, 11), np.uint8)
BACKGROUND = (25, 63)
BACKGROUND_WEIGHT = 0.5
"""Half of the mean level of so many bands and frames is taken off, so that bass does not win every place."""
RIVAL_S = 0.5
RIVAL_OCTAVES = 0.5
MAX_RIVALS = 6
"""A peak is kept if fewer than this many stronger ones are so near. That leaves about 25 a second."""

BLOCK_FRAMES = 512
MARGIN_FRAMES = 80
"""A peak depends on no sound farther from it, so blocks that overlap by this much give the same peaks."""


class PeakFinder:
    """Takes sound at `SAMPLE_RATE`, in pieces of any size, and holds a few seconds of it at most."""

    def __init__(self) -> None:
        self._pieces = [silence(MARGIN_FRAMES * HOP + WINDOW // 2)]
        self._held = len(self._pieces[0])
        self._blocks: list[Array] = []

    def add(self, samples: Array) -> None:
        """Take a row for each sample, with a column for the left channel and one for the right."""
        self._pieces.append(samples)
        self._held += len(samples)
        while self._held >= (size := (BLOCK_FRAMES + 2 * MARGIN_FRAMES) * HOP + WINDOW):
            held = np.concatenate(self._pieces) if len(self._pieces) > 1 else self._pieces[0]
            self._take(held[:size])
            self._pieces, self._held = [held[BLOCK_FRAMES * HOP :]], self._held - BLOCK_FRAMES * HOP

    def finish(self) -> Array:
        """Return the peaks of all that was added, in order of time."""
        self.add(silence(MARGIN_FRAMES * HOP + WINDOW // 2))
        self._take(np.concatenate(self._pieces))
        peaks = np.concatenate(self._blocks)
        return peaks[np.argsort(peaks["time_s"], kind="stable")]

    def _take(self, block: Array) -> None:
        peaks = _peaks(block)
        peaks["time_s"] += (len(self._blocks) * BLOCK_FRAMES - MARGIN_FRAMES) * HOP / SAMPLE_RATE
        self._blocks.append(peaks)


def silence(samples: int) -> Array:
    return np.zeros((samples, 2), np.float32)


def read_peaks(packed: bytes) -> Array:
    return np.frombuffer(packed, PEAK)


def rivals(peaks: Array) -> Array:
    """Count, for each of some peaks in order of time, the stronger ones near it."""
    times_s, octaves, levels = (peaks[field].astype(np.float32) for field in ("time_s", "octave", "level"))
    first, last = np.searchsorted(times_s, [times_s - RIVAL_S, times_s + RIVAL_S])
    near = first[:, None] + np.arange((last - first).max(initial=0))
    is_near = near < last[:, None]
    near = near.clip(max=len(peaks) - 1)
    is_near &= np.abs(octaves[near] - octaves[:, None]) < RIVAL_OCTAVES
    return np.asarray((is_near & (levels[near] > levels[:, None])).sum(axis=1))


def _peaks(block: Array) -> Array:
    """Find the peaks of a block, except in its margins. Their times are from its start."""
    if not block.any():
        return np.empty(0, PEAK)
    # A file may hold floats of any size, and even some that are no numbers.
    left, right = np.nan_to_num(block).clip(-16, 16).T
    middle, side = (left + right) / 2, (left - right) / 2
    amplitudes = _spectrogram(middle, side)
    rises = amplitudes - np.roll(amplitudes, RISE_FRAMES, axis=0)
    background = cv2.blur(cv2.log(amplitudes + MIN_AMPLITUDE), BACKGROUND)
    levels = (cv2.log(np.maximum(rises, MIN_AMPLITUDE / 100)) - BACKGROUND_WEIGHT * background) * 8.686
    floors = np.maximum(MIN_SHARE_OF_LOUDEST * amplitudes.max(axis=1, keepdims=True), MIN_AMPLITUDE)
    is_peak = (levels == cv2.dilate(levels, NEIGHBOURHOOD)) & (rises > MIN_RISE * amplitudes)
    # A tone's band has its deviation, times the sum of the window, over the square root of two.
    wholes = _frames(middle).std(axis=1, keepdims=True) * WINDOW / 8**0.5
    greatest = cv2.dilate(rises.max(axis=1, keepdims=True), np.ones((STEADY_FRAMES, 1), np.uint8))
    is_peak &= (amplitudes > floors) & (greatest > MIN_SHARE_OF_WHOLE * wholes)
    frames, bands = np.add(np.nonzero(is_peak[1:-1, 1:-1]), 1)

    peaks, own = np.empty(len(frames), PEAK), levels[frames, bands]
    exact_frames = frames + _vertex(levels[frames - 1, bands], own, levels[frames + 1, bands])
    exact_bands = bands + _vertex(levels[frames, bands - 1], own, levels[frames, bands + 1])
    peaks["time_s"], peaks["octave"] = exact_frames * HOP / SAMPLE_RATE, exact_bands / BANDS_AN_OCTAVE
    peaks["level"] = own
    order = np.argsort(exact_frames, kind="stable")
    peaks, frames = peaks[order], frames[order]
    is_inner = (frames >= MARGIN_FRAMES) & (frames < len(levels) - 1 - MARGIN_FRAMES)
    return np.asarray(peaks[is_inner & (rivals(peaks) < MAX_RIVALS)])


def _spectrogram(middle: Array, side: Array) -> Array:
    """Return amplitudes, a row for each frame and a column for each band."""
    powers = _powers(middle)
    if side.any():  # channels in opposite phase cancel in the middle, and are still heard
        powers = np.maximum(powers, _powers(side) - powers)
    return np.sqrt(cv2.GaussianBlur(powers, (0, 0), BLUR[0], sigmaY=BLUR[1]))


def _frames(samples: Array) -> Array:
    return np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[::HOP]


def _powers(samples: Array) -> Array:
    spectra = np.fft.rfft(_frames(samples) * np.hanning(WINDOW).astype(np.float32))
    return np.asarray((spectra.real**2 + spectra.imag**2) @ _bands())


@cache
def _bands() -> Array:
    """Return the weight of each bin of a spectrum in each band."""
    bin_hz = SAMPLE_RATE / WINDOW
    centres_hz = LOWEST_HZ * 2 ** (np.arange(BANDS) / BANDS_AN_OCTAVE)
    widths_hz = np.maximum(centres_hz * (2 ** (1 / BANDS_AN_OCTAVE) - 1), bin_hz)
    weights = np.maximum(0, 1 - np.abs(np.arange(WINDOW // 2 + 1)[:, None] * bin_hz - centres_hz) / widths_hz)
    return np.asarray(weights / weights.sum(axis=0) * np.sqrt(widths_hz / bin_hz), np.float32)


def _vertex(before: Array, at: Array, after: Array) -> Array:
    """Say where the parabola through three values peaks, in steps from the middle one."""
    return np.asarray((before - after) / (2 * np.minimum(before + after - 2 * at, -1e-6)))
