"""Cutting recordings into the windows that a model takes. Logs and sound both come here."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import limits
from mlptool_trainer.data.dataset import Dataset, Provenance, changes
from mlptool_trainer.data.recording import LabelledSpan, Recording
from mlptool_trainer.data.sound.clips import is_clip, loudest_start, padded
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.sample_format import SampleFormat
from mlptool_trainer.wording import Detail, counted

_SHORTEST_PAUSE, _SHORTEST_RUN = 1 / 4, 1 / 8  # of a window, to give one; amid a background, any run of a label does
_LONGEST_WORD_FILE = 10  # seconds


def cut_windows(
    source: object, recordings: Sequence[Recording], form: SampleFormat, step: int, background_step: int | None = None
) -> Dataset:
    """A window lies within one labelled span, or around a short event. A regression's target is that of its end."""
    cuts = [
        (number, *cut)
        for number, recording in enumerate(recordings)
        for cut in _cuts(recording, form, step, background_step or step)
    ]
    if not cuts:
        lengths = np.array([span.stop - span.start for recording in recordings for span in recording.spans])
        ends_at = "; a blank line, a restart, another label or a jump of the clock ends one" * (len(lengths) > 1)
        raise MlptoolError(
            f"{source}: the longest recording has {lengths.max():,} rows, and a window takes {form.window:,}{ends_at}"
        )
    numbers, labels, xs, firsts, stops, steps = zip(*cuts, strict=True)
    counts, x, is_sound = np.array(list(map(len, xs))), xs[0], recordings[0].is_sound
    if len(xs) > 1 or not is_sound:  # the windows of one long sound are only a view of its readings
        limits.check_samples(source, int(counts.sum()), x.shape[1], x.itemsize)
        x = np.concatenate(xs)
    owners = np.repeat(numbers, counts)
    shifts = np.repeat(steps, counts) * (np.arange(len(x)) - np.repeat(np.cumsum(counts) - counts, counts))
    starts, ends = np.repeat(firsts, counts) + shifts, np.repeat(stops, counts) + shifts

    bounds = np.cumsum([0, *(len(each.readings) for each in recordings)])  # if they are laid end to end
    offsets = bounds[owners]
    share_starts = np.clip(np.append(0, np.maximum.accumulate(offsets + ends)[:-1]) - offsets, 0, starts)
    share_ends = np.where(np.roll(changes(owners), -1), np.diff(bounds)[owners], ends)
    if is_sound:
        rows = np.array([each.first for each in recordings])[owners] + starts + 1
    else:
        rows = np.concatenate([np.asarray(each.rows) for each in recordings])[offsets + starts]
    targets = [each.targets for each in recordings if each.targets is not None]
    subjects = [each.subject for each in recordings if each.subject is not None]
    return Dataset(
        x,
        np.concatenate(targets)[offsets + ends - 1] if targets else np.repeat(labels, counts),
        regression=bool(targets),
        recordings=np.array([each.number for each in recordings])[owners],
        sample_format=form,
        notes=() if is_sound else _left_over(recordings, form.window, step),
        subjects=np.array(subjects, np.uint64)[owners] if subjects else None,
        provenance=Provenance(tuple(recordings), owners, rows, np.column_stack([starts, share_starts, share_ends])),
    )


def sliding_windows(readings: Array, window: int, step: int) -> Array:
    """A view with a row for each window: its first reading's channels, then its second's, and so on."""
    readings, count = np.ascontiguousarray(readings), max((len(readings) - window) // step + 1, 0)
    strides = step * readings.shape[1] * readings.itemsize, readings.itemsize
    return np.ndarray((count, window * readings.shape[1]), readings.dtype, readings.data.toreadonly(), strides=strides)


def _cuts(
    recording: Recording, form: SampleFormat, step: int, background_step: int
) -> Iterator[tuple[object, Array, int, int, int]]:
    """For each span: its label, its windows, the readings at which the first starts and ends, and their step."""
    window, length = form.window, len(recording.readings)
    events = [span for span in recording.spans if str(span.label) not in form.background]
    starts, stops = [span.start for span in events], [span.stop for span in events]
    for span in recording.spans:
        readings, is_event = recording.readings[span.start : span.stop], str(span.label) not in form.background
        # Windows from all over a word's file would mostly be of the silence around it.
        is_word = form.has_words and is_event and len(readings) <= _LONGEST_WORD_FILE * form.sound_rate
        if recording.is_sound and (is_word or is_clip(readings[:, 0], form.sound_rate, window)):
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
            yield span.label, x[None], start, stop, 0
        elif len(x := sliding_windows(readings, window, own_step := step if is_event else background_step)):
            yield span.label, x, span.start, span.start + window, own_step
        elif is_event and length >= window and (form.background or len(readings) >= window * _SHORTEST_RUN):
            start, stop = _around(span, 0, length, window)
            yield span.label, recording.readings[start:stop].reshape(1, -1), start, stop, 0


def _around(span: LabelledSpan, first: int, last: int, window: int) -> tuple[int, int]:
    """The window with the span in its middle, as far as these bounds allow."""
    start = max(min((span.start + span.stop - window) // 2, last - window), first)
    return start, min(start + window, last)


def _left_over(recordings: Sequence[Recording], window: int, step: int) -> tuple[str, ...]:
    short = sum(len(recording.readings) < window for recording in recordings)
    lengths = np.array([span.stop - span.start for recording in recordings for span in recording.spans])
    spare = int(((lengths[lengths >= window] - window) % step).sum())
    notes = [f"Left out {counted(short, 'recording')} shorter than the window."] if short else []
    return (*notes, *([Detail(f"Left out {counted(spare, 'row')} at the ends of recordings.")] if spare else []))
