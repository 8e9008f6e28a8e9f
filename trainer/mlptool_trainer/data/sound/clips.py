"""Telling a clip, which holds one sound, from a long recording; and fitting a clip to a window."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.segmentation import ABOVE_BACKGROUND, LONGEST_CLIP, QUIET_SHARE, block_powers

_BLOCKS_A_SECOND = 50  # in which the power is measured
_EVENT_SHARE = 0.25  # of all the power: if less stands out, the sound is steady
_STRAY_SHARE = 0.02  # of a sound's power, at each end: a click of the mouse is not part of it
_FEWEST_BLOCKS, _STEADY = 4, 1.2  # of a background, and their deviation in dB; a word fades faster
_TELLING_SHARE = 0.25  # of the variance of the lengths
_SPLICE = 16  # readings
_NEARLY_ALL = 0.99  # of the power in the loudest window


def event_length(readings: Array, rate: int) -> float:
    """Of the stretch that stands out from the background. It is endless for a steady sound or a long recording."""
    block = max(rate // _BLOCKS_A_SECOND, 2)
    if not block <= len(readings) <= LONGEST_CLIP * rate:
        return math.inf
    powers, loudest_background = _powers(readings, block)
    reached = np.maximum(powers - loudest_background, 0).cumsum()
    if reached[-1] <= _EVENT_SHARE * powers.sum():
        return math.inf
    first, last = np.searchsorted(reached / reached[-1], (_STRAY_SHARE, 1 - _STRAY_SHARE))
    return int(last + 1 - first) * block


def is_clip(readings: Array, rate: int, window: int) -> bool:
    """Whether it makes one sample: it is less than two windows long, or one window holds all that stands out."""
    return len(readings) < 2 * window or event_length(readings, rate) <= window


def lengths_tell_classes(lengths: Array, classes: Array, window: int) -> bool:
    """Whether the silence around short clips would give their classes away."""
    filled = np.minimum(lengths, window)
    means = np.bincount(classes, filled) / np.bincount(classes)
    return bool(means[classes].var() > _TELLING_SHARE * filled.var())


def padded(readings: Array, rate: int, window: int, with_background: bool = True) -> Array:
    """A clip in the middle of a window, amid its own background if it has one, or else amid silence."""
    missing = window - len(readings)
    background = _background(readings, rate) if missing and with_background else None
    if background is None:
        return np.pad(readings, (missing // 2, missing - missing // 2), "mean")  # an offset must not become a step
    before, after = _continued(background[::-1], missing // 2)[::-1], _continued(background, missing - missing // 2)
    return np.concatenate([before, readings, after])


def _continued(sound: Array, length: int) -> Array:
    """Loops back to the place in its first half that is most like its end, so that a hum goes on without a click."""
    end = sound[-min(len(sound) // 4 + 1, _SPLICE) :].astype(np.float32)
    places = sliding_window_view(sound[: len(sound) // 2 + 1], len(end))
    return np.resize(sound[int(np.square(places - end).sum(axis=1).argmin()) + len(end) :], length)


def _background(readings: Array, rate: int) -> Array | None:
    """All of a steady sound, or the longer quiet end of an event. None for a clip that was trimmed to its event."""
    block = max(rate // _BLOCKS_A_SECOND, 2)
    if len(readings) <= block:
        return None
    powers, loudest = _powers(np.diff(readings.astype(np.float32)), block)  # without rumble, which is never steady
    if not (powers > loudest).any():
        return readings if np.std(10 * np.log10(1 + powers)) <= _STEADY else None
    first, last = np.flatnonzero(2 * powers > loudest)[[0, -1]]  # with the faint edges of the event
    decibels = 10 * np.log10(1 + np.concatenate([powers[:first], powers[last + 1 :]]))
    if len(decibels) < _FEWEST_BLOCKS or decibels.std() > _STEADY:
        return None
    return max(readings[: first * block], readings[(last + 1) * block :], key=len)


def _powers(readings: Array, block: int) -> tuple[Array, float]:
    """The power of each block, and the most that still counts as background."""
    powers = block_powers(readings, block)[:, 0]
    return powers, ABOVE_BACKGROUND * float(np.quantile(powers, QUIET_SHARE))


def loudest_start(readings: Array, window: int) -> int:
    """Of the windows that hold nearly all the power, the middle one, since that also keeps a faint start and end."""
    reached = np.concatenate([[0], np.square(readings - readings.mean()).cumsum()])
    powers = reached[window:] - reached[:-window]
    starts = np.flatnonzero(powers >= _NEARLY_ALL * powers.max())
    return int(starts[len(starts) // 2])
