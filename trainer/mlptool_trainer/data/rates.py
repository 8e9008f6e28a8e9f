"""Sample rates: measuring one by a clock, and bringing recordings to one."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import limits
from mlptool_trainer.data.recording import LabelledSpan, Recording
from mlptool_trainer.wording import counted, hertz, listed

TOLERANCE = 0.02  # rates this close count as one: no two boards' loops run at quite the same speed
_LONGEST_STEP = 1.6  # times the median; after a longer one, a reading was lost
_NOISE_PEAK = 3  # times the median of a spectrum: white noise stays below in 99.8% of the bins
_BURST = 1 / 4  # if this share of the steps is under this share of the mean step, stamps are shared


def differ(rate: float, other: float) -> bool:
    return abs(rate / other - 1) > TOLERANCE


def rounded_rate(rate: float) -> float:
    """The whole number that was probably meant, or else three digits."""
    return round(rate) if abs(round(rate) / rate - 1) < TOLERANCE / 4 else float(f"{rate:.3g}")


def clock_rate(clock: Array) -> tuple[float | None, bool]:
    """The rate of readings with these times, and whether they are evenly spaced."""
    steps, count = clock[1:] - clock[:-1], len(clock)
    if count < 2 or not (shortest := steps.min()) >= 0 or not (mean := (clock[-1] - clock[0]) / (count - 1)):
        return None, True
    if (steps.max() - shortest) * count < mean:  # it cannot stray by a step, so no line need be fitted
        return float(1 / mean), True
    is_tick = steps > _BURST * mean
    # A coarse clock, or a computer that stamped the readings as their packets came.
    if np.count_nonzero(is_tick) < (1 - _BURST) * len(steps):
        first, last = np.flatnonzero(is_tick)[[0, -1]]
        return float((last - first) / (clock[last] - clock[first])) if last > first else None, True
    places = np.arange((1 - count) / 2, count / 2)
    slope = places @ (clock - clock[0]) / (places @ places)
    if np.ptp(clock - slope * places) < slope:
        return float(1 / slope), True
    return float(1 / steps[steps <= _LONGEST_STEP * np.median(steps)].mean()), False


def at_one_rate(
    recordings: Sequence[Recording], clocks: Sequence[Array | None], rate: float | None
) -> tuple[list[Recording], list[str]]:
    """Evenly spaced at `rate`, or else at their usual one; and notes. One without a rate is taken to have that.

    A recording's clock has the time of each reading in seconds."""
    pairs = list(zip(recordings, clocks, strict=True))
    measured = [(each.rate, True) if clock is None else clock_rate(clock) for each, clock in pairs]
    rate = rate or _usual_rate(recordings, [own for own, _ in measured])
    results, other_rates, uneven = [], [], []
    for (recording, clock), (own, is_even) in zip(pairs, measured, strict=True):
        if own and clock is not None and not is_even:
            uneven.append(recording.path)
            recording = _evenly_spaced(recording, clock, own)
        # A recording too short to gain or lose a reading cannot tell its rate well.
        if own and rate and differ(own, rate) and abs(rate / own - 1) * len(recording.readings) > 1:
            other_rates.append((rounded_rate(own), recording.path))
            recording = _resampled(recording, own, rate)
        results.append(replace(recording, rate=rate))

    notes = []
    if uneven:
        notes.append(f"Evened out the uneven clock of {counted(len(uneven), 'recording')}, as in {uneven[0]}.")
    if other_rates and rate:
        found = listed([hertz(own) for own in sorted({own for own, _ in other_rates})], 3)
        count, example = counted(len(other_rates), "recording"), other_rates[0][1]
        notes.append(f"Resampled {count} from {found} to {hertz(rate)}, as in {example}.")
    return results, notes


def _usual_rate(recordings: Sequence[Recording], rates: list[float | None]) -> float | None:
    """The lowest of the classes' medians. At a higher one, a class would be known by the detail that it lacks."""
    by_label = defaultdict(list)
    for recording, rate in zip(recordings, rates, strict=True):
        for label in {span.label for span in recording.spans} if rate else ():
            by_label[label].append(rate or 0)
    medians = sorted(map(statistics.median_low, by_label.values()))
    return rounded_rate(statistics.median(m for m in medians if not differ(m, medians[0]))) if medians else None


def _evenly_spaced(recording: Recording, clock: Array, rate: float) -> Recording:
    places = np.arange(len(recording.readings))
    times = np.linspace(clock[0], clock[-1], round((clock[-1] - clock[0]) * rate) + 1)
    positions = np.interp(times, clock, places)
    return _with_readings(recording, interpolated(positions, places, recording.readings), positions)


def _resampled(recording: Recording, old_rate: float, new_rate: float) -> Recording:
    import soxr  # slow to import

    old = recording.readings
    count, ends = max(round(len(old) * new_rate / old_rate), 1), np.array([0, len(old) - 1])
    limits.check_samples(recording.path, count, old.shape[1], 8)
    positions = np.arange(count) * old_rate / new_rate
    # The resampler takes all before and after the readings for zero, so it gets them without their trend.
    rest = old - interpolated(np.arange(len(old)), ends, old[ends])
    if new_rate < old_rate:
        rest = _without_tones_above(rest, new_rate / old_rate)
    # It would also filter out the noise, so it makes a multiple of the rate, of which every so many are kept.
    every = math.ceil(old_rate / new_rate - TOLERANCE)
    rest = soxr.resample(np.ascontiguousarray(rest), old_rate, every * new_rate)[::every][:count]
    readings = interpolated(positions, ends, old[ends])
    readings[: len(rest)] += rest
    return _with_readings(recording, readings.clip(old.min(axis=0), old.max(axis=0)), positions)


def _without_tones_above(readings: Array, share: float) -> Array:
    """Takes out what would alias at this share of the rate, but for the noise floor.

    A sensor that is read less often is just as noisy, so a low-pass filter would make these readings stand out."""
    spectrum = np.fft.rfft(readings, axis=0)
    highest = np.maximum(_NOISE_PEAK * np.median(np.abs(spectrum), axis=0), np.finfo(float).tiny)
    above = spectrum[math.ceil(share * len(spectrum)) :]
    above *= highest / np.maximum(np.abs(above), highest)
    return np.fft.irfft(spectrum, len(readings), axis=0)


def _with_readings(recording: Recording, readings: Array, positions: Array) -> Recording:
    """`positions` says where each new reading lies among the old ones."""
    old = recording.readings
    nearest = np.minimum(np.rint(positions).astype(int), len(old) - 1)
    bounds = np.searchsorted(nearest, [span[:2] for span in recording.spans]).tolist()
    return replace(
        recording,
        readings=whole_like(old, readings),
        spans=tuple(LabelledSpan(a, b, span.label) for (a, b), span in zip(bounds, recording.spans, strict=True)),
        rows=None if recording.rows is None else recording.rows[nearest],
        targets=None if recording.targets is None else interpolated(positions, np.arange(len(old)), recording.targets),
    )


def interpolated(times: Array, clock: Array, values: Array) -> Array:
    return np.column_stack([np.interp(times, clock, channel) for channel in values.T])


def whole_like(old: Array, new: Array) -> Array:
    """A sensor that gives whole numbers gives them at any rate, and a model of whole numbers needs no floats."""
    return np.where((old % 1 == 0).all(axis=0), np.rint(new), new)
