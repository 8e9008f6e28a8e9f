"""Cutting recordings into the windows that a model takes. Logs and sound both come here."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import limits
from mlptool_trainer.data.dataset import Dataset, Provenance
from mlptool_trainer.data.recording import LabelledSpan, Recording
from mlptool_trainer.data.sound.clips import is_clip, loudest_start, padded
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.sample_format import SampleFormat
from mlptool_trainer.wording import counted


def cut_windows(source: object, recordings: Sequence[Recording], form: SampleFormat, step: int) -> Dataset:
    """A window lies within one labelled span. A regression's target is that of the window's last reading."""
    xs, ys, numbers, rows, extents = [], [], [], [], []
    for number, recording in enumerate(recordings):
        if not (cuts := list(_cuts(recording, form, step))):
            continue
        starts, ends = (np.concatenate([cut[part] for cut in cuts]) for part in (2, 3))
        shares = np.minimum(starts, np.append(0, ends[:-1])), np.append(ends[:-1], len(recording.readings))
        xs += [x for _, x, *_ in cuts]
        if recording.targets is None:
            ys += [np.full(len(x), label) for label, x, *_ in cuts]
        else:
            ys.append(recording.targets[ends - 1])
        numbers.append(np.full(len(starts), number))
        rows.append(recording.first + starts + 1 if recording.rows is None else recording.rows[starts])
        extents.append(np.column_stack([starts, *shares]))

    lengths = np.array([span.stop - span.start for recording in recordings for span in recording.spans])
    if not xs:
        ends_at = "; a blank line, a restart, another label or a jump of the clock ends one" * (len(lengths) > 1)
        raise MlptoolError(
            f"{source}: the longest recording has {lengths.max():,} rows, and a window takes {form.window:,}{ends_at}"
        )
    if len(xs) > 1 or not recordings[0].is_sound:  # the windows of one long sound are only a view of its readings
        limits.check_samples(source, sum(map(len, xs)), xs[0].shape[1], xs[0].itemsize)
        xs = [np.concatenate(xs)]
    owners = np.concatenate(numbers)
    subjects = [recording.subject or 0 for recording in recordings]
    return Dataset(
        xs[0],
        np.concatenate(ys),
        regression=recordings[0].targets is not None,
        recordings=np.array([recording.number for recording in recordings])[owners],
        sample_format=form,
        notes=() if recordings[0].is_sound else _left_over(lengths, form.window, step),
        subjects=None if recordings[0].subject is None else np.array(subjects, np.uint64)[owners],
        provenance=Provenance(tuple(recordings), owners, np.concatenate(rows), np.vstack(extents)),
    )


def sliding_windows(readings: Array, window: int, step: int) -> Array:
    """A view with a row for each window: its first reading's channels, then its second's, and so on."""
    channels = readings.shape[1]
    if len(readings) < window:
        return np.empty((0, window * channels), readings.dtype)
    return sliding_window_view(readings.ravel(), window * channels)[:: step * channels]


def _cuts(recording: Recording, form: SampleFormat, step: int) -> Iterator[tuple[object, Array, Array, Array]]:
    """For each span: its label, its windows, and the readings at which they start and end."""
    spans, window = recording.spans, form.window
    for place, span in enumerate(spans):
        readings = recording.readings[span.start : span.stop]
        if recording.is_sound and is_clip(readings[:, 0], form.sound_rate, window):
            before = spans[place - 1].stop if place else 0
            after = spans[place + 1].start if place + 1 < len(spans) else len(recording.readings)
            start, stop = _clip(recording.readings[:, 0], span, before, after, window)
            x = padded(recording.readings[start:stop, 0], form.sound_rate, window, form.pads_with_background)
            yield span.label, x[None], np.array([start]), np.array([stop])
        elif len(x := sliding_windows(readings, window, step)):
            starts = span.start + step * np.arange(len(x))
            yield span.label, x, starts, starts + window


def _clip(sound: Array, span: LabelledSpan, before: int, after: int, window: int) -> tuple[int, int]:
    """The loudest window of the span; or if that is shorter, the span amid the unlabelled sound around it."""
    if span.stop - span.start >= window:
        start = span.start + loudest_start(sound[span.start : span.stop], window)
        return start, start + window
    before, after = min(before, span.start), max(after, span.stop)  # labels may overlap
    start = max(min((span.start + span.stop - window) // 2, after - window), before)
    return start, min(start + window, after)


def _left_over(lengths: Array, window: int, step: int) -> tuple[str, ...]:
    short, spare = int((lengths < window).sum()), int(((lengths[lengths >= window] - window) % step).sum())
    notes = [f"Left out {counted(short, 'recording')} shorter than the window."] if short else []
    return (*notes, *([f"Left out {counted(spare, 'row')} at the ends of recordings."] if spare else []))
