"""Cutting recordings into the windows that a model takes. Logs and sound both come here."""

from bisect import bisect_left, bisect_right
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

_SHORTEST_PAUSE, _SHORTEST_RUN = 1 / 4, 1 / 8  # of a window, to give one; amid a background, any run of a label does


def cut_windows(
    source: object, recordings: Sequence[Recording], form: SampleFormat, step: int, background_step: int | None = None
) -> Dataset:
    """A window lies within one labelled span, or around a short event. A regression's target is that of its end."""
    xs, ys, numbers, rows, extents = [], [], [], [], []
    for number, recording in enumerate(recordings):
        if not (cuts := list(_cuts(recording, form, step, background_step or step))):
            continue
        starts, ends = (np.concatenate([cut[part] for cut in cuts]) for part in (2, 3))
        shares = (
            np.minimum(starts, np.append(0, np.maximum.accumulate(ends)[:-1])),
            np.append(ends[:-1], len(recording.readings)),
        )
        xs += [x for _, x, *_ in cuts]
        if recording.targets is None:
            ys += [np.full(len(x), label) for label, x, *_ in cuts]
        else:
            ys.append(recording.targets[ends - 1])
        numbers.append(np.full(len(starts), number))
        rows.append(recording.first + starts + 1 if recording.rows is None else recording.rows[starts])
        extents.append(np.column_stack([starts, *shares]))

    if not xs:
        lengths = np.array([span.stop - span.start for recording in recordings for span in recording.spans])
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
        notes=() if recordings[0].is_sound else _left_over(recordings, form.window, step),
        subjects=None if recordings[0].subject is None else np.array(subjects, np.uint64)[owners],
        provenance=Provenance(tuple(recordings), owners, np.concatenate(rows), np.vstack(extents)),
    )


def sliding_windows(readings: Array, window: int, step: int) -> Array:
    """A view with a row for each window: its first reading's channels, then its second's, and so on."""
    channels = readings.shape[1]
    if len(readings) < window:
        return np.empty((0, window * channels), readings.dtype)
    return sliding_window_view(readings.ravel(), window * channels)[:: step * channels]


def _cuts(
    recording: Recording, form: SampleFormat, step: int, background_step: int
) -> Iterator[tuple[object, Array, Array, Array]]:
    """For each span: its label, its windows, and the readings at which they start and end."""
    window, length = form.window, len(recording.readings)
    events = [span for span in recording.spans if str(span.label) not in form.background]
    starts, stops = [span.start for span in events], [span.stop for span in events]
    for span in recording.spans:
        readings, is_event = recording.readings[span.start : span.stop], str(span.label) not in form.background
        if recording.is_sound and is_clip(readings[:, 0], form.sound_rate, window):
            if not is_event and len(recording.spans) > 1 and len(readings) < window * _SHORTEST_PAUSE:
                continue
            start, stop = span[:2]
            if len(readings) >= window:
                start += loudest_start(readings[:, 0], window)
                stop = start + window
            elif is_event:  # it takes in the sound around it, up to the next event
                before, after = bisect_right(stops, span.start), bisect_left(starts, span.stop)
                start, stop = _around(
                    span, stops[before - 1] if before else 0, [*starts[after : after + 1], length][0], window
                )
            x = padded(recording.readings[start:stop, 0], form.sound_rate, window, form.pads_with_background)
            yield span.label, x[None], np.array([start]), np.array([stop])
        elif len(x := sliding_windows(readings, window, own_step := step if is_event else background_step)):
            firsts = span.start + own_step * np.arange(len(x))
            yield span.label, x, firsts, firsts + window
        elif is_event and length >= window and (form.background or len(readings) >= window * _SHORTEST_RUN):
            start, stop = _around(span, 0, length, window)
            yield span.label, recording.readings[start:stop].reshape(1, -1), np.array([start]), np.array([stop])


def _around(span: LabelledSpan, first: int, last: int, window: int) -> tuple[int, int]:
    """The window with the span in its middle, as far as these bounds allow."""
    start = max(min((span.start + span.stop - window) // 2, last - window), first)
    return start, min(start + window, last)


def _left_over(recordings: Sequence[Recording], window: int, step: int) -> tuple[str, ...]:
    short = sum(len(recording.readings) < window for recording in recordings)
    lengths = np.array([span.stop - span.start for recording in recordings for span in recording.spans])
    spare = int(((lengths[lengths >= window] - window) % step).sum())
    notes = [f"Left out {counted(short, 'recording')} shorter than the window."] if short else []
    return (*notes, *([f"Left out {counted(spare, 'row')} at the ends of recordings."] if spare else []))
