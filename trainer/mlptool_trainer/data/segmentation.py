"""Finding the events in recordings of one word or gesture that is made again and again. The rests become background."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks, spread
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.recording import LabelledSpan, Recording
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.events import background_outputs
from mlptool_trainer.model.sample_format import SampleFormat
from mlptool_trainer.wording import counted, listed

BACKGROUND = "background"
QUIET_SHARE = 0.2  # of the blocks: the background is no louder than these
ABOVE_BACKGROUND = 4  # times its power
LONGEST_CLIP = 5  # seconds of sound, with the silence around it
_CONTRAST = 25  # of an event: times the power at rest
_FAINTEST = 0.005  # of a usual event's energy; less is a click or a twitch
_DEEPEST_REST = 1e-5  # of the loudest block's power, so that digital silence has a level too
_LEAST_REST = 1 / 3  # of a recording
_MOST = 0.75  # of a class's recordings and events


class _EventScale(NamedTuple):
    """What an event is like. Lengths are in readings."""

    block: int  # in which the power is measured
    gap: int  # the shortest that parts two events
    rest: int  # the least that usually lies between two
    longest: int  # event
    clip: int  # a recording of one event and up to this length is left as it is

    @classmethod
    def of(cls, form: SampleFormat) -> "_EventScale":
        if form.is_sound:
            rate = form.sound_rate
            return cls(rate // 50, rate // 4, rate // 4, max(2 * rate, form.window), LONGEST_CLIP * rate)
        window = form.window
        return cls(max(window // 8, 4), max(window // 4, 8), window // 2, 2 * window, 2 * window)


def with_event_classes(form: SampleFormat, recordings: Sequence[Recording], options: ReadOptions) -> SampleFormat:
    """For a new model: says in its format which classes are the background, and which are to be cut into events."""
    if options.is_all_normal or recordings[0].targets is not None:
        return form
    scale, background = _EventScale.of(form), _background_labels(recordings, options.background)
    repeated = () if options.plain else _repeated_labels(recordings, scale, background)
    if repeated and not background:
        background, repeated = _resting_labels(recordings, repeated, scale)
    return replace(form, background=background, repeated=repeated, is_plain=options.plain)


def with_later_event_classes(form: SampleFormat, recordings: Sequence[Recording]) -> SampleFormat:
    """For a model of events. A new class may be repeated too, and so may a word that it has learned from clips."""
    if form.is_plain or not (form.repeated or form.has_words):
        return form
    found = _repeated_labels(recordings, _EventScale.of(form), (*form.background, *form.repeated))
    return replace(form, repeated=(*form.repeated, *found))


def cut_events(recordings: Sequence[Recording], form: SampleFormat) -> tuple[list[Recording], list[str]]:
    """The recordings of the format's repeated classes get a span for each event and each rest; and notes."""
    if not form.repeated:
        return list(recordings), []
    rest_name = BACKGROUND if BACKGROUND in form.background else next(iter(form.background), BACKGROUND)
    rest_label = next((s.label for each in recordings for s in each.spans if str(s.label) == rest_name), None)
    if rest_label is None:  # labels that were numbers become text beside it
        rest_label, recordings = rest_name, [each.relabelled(str) for each in recordings]
    scale, results, counts, empty = _EventScale.of(form), [], Counter[str](), []
    for recording in recordings:
        (first, last, label), *others = recording.spans
        is_repeated = not others and str(label) in form.repeated
        if not is_repeated or (events := _events(recording, scale, needs_rests=False)) is None:
            results.append(recording)
        elif len(events):
            counts[str(label)] += len(events)
            bounds = enumerate(pairwise([first, *events.ravel().tolist(), last]))
            spans = (LabelledSpan(start, stop, label if place % 2 else rest_label) for place, (start, stop) in bounds)
            results.append(replace(recording, spans=tuple(span for span in spans if span.start < span.stop)))
        else:
            empty.append(str(recording.path))
    if not results:
        raise MlptoolError(f"{empty[0]}: has no event that stands out from its background; record it again")
    found = ", ".join(f"{count:,} of {listed([label])}" for label, count in counts.items())
    notes = [f"Found events: {found}. The rests between them are {listed([rest_name])}."] if counts else []
    if empty:
        notes.append(f"Left out {counted(len(empty), 'recording')} with no event: {listed(empty, 3)}.")
    return results, notes


def _background_labels(recordings: Sequence[Recording], named: Sequence[str]) -> tuple[str, ...]:
    """Those that the user has named, or else those with a usual name."""
    labels = sorted({str(span.label) for recording in recordings for span in recording.spans})
    if missing := [name for name in named if name not in labels]:
        raise MlptoolError(f"--background names {listed(missing)}, but the labels are {listed(labels)}")
    return tuple(named) or tuple(labels[place] for place in background_outputs(labels))


def _repeated_labels(recordings: Sequence[Recording], scale: _EventScale, settled: Sequence[str]) -> tuple[str, ...]:
    """The classes whose recordings are short events between rests. Walking and a running machine have no rests."""
    by_label = defaultdict(list)
    for recording in recordings:
        if len(recording.spans) == 1:  # in any other, the user has marked the events
            by_label[str(recording.spans[0].label)].append(recording)
    levels = {
        label: np.median([_level(own[k]) for k in spread(len(own), 100)], axis=0) for label, own in by_label.items()
    }
    labels = []
    for label, own in sorted(by_label.items()):
        found = [] if label in settled else [(each, _events(each, scale)) for each in own]
        long = [(each, events) for each, events in found if events is not None]
        cut = [(each, events) for each, events in long if len(events)]
        if not cut or len(cut) < _MOST * len(long):
            continue
        lengths = np.concatenate([np.diff(events).ravel() for _, events in cut])
        rests = np.concatenate([events[1:, 0] - events[:-1, 1] for _, events in cut])
        swing = np.median([each.readings[a:b].std(axis=0) for each, events in cut for a, b in events], axis=0)
        # Someone who sits or lies also stirs now and then, but by less than the postures differ.
        apart = max(np.linalg.norm(levels[label] - other) for other in levels.values())
        if (
            len(lengths) > max(2, _MOST * len(own))
            and np.quantile(lengths, _MOST) <= scale.longest
            and (not len(rests) or np.median(rests) >= scale.rest - scale.gap * _MOST)
            and np.linalg.norm(swing) > apart
        ):
            labels.append(label)
    return tuple(labels)


def _resting_labels(
    recordings: Sequence[Recording], repeated: tuple[str, ...], scale: _EventScale
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The background and the repeated labels, for data that names no background.

    It is the one class that is as quiet as the rests, if there is one. Where most classes are states, all are."""
    powers = defaultdict(list)
    for each in recordings:
        if len(each.readings) >= scale.block:
            powers[str(each.spans[0].label)].append(block_powers(each.readings, scale.block).sum(axis=1))
    at_rest = np.quantile(np.concatenate([own for label in repeated for own in powers[label]]), QUIET_SHARE)
    quiet = [label for label, own in powers.items() if np.concatenate(own).mean() <= ABOVE_BACKGROUND * at_rest]
    quiet = [label for label in quiet if label not in repeated]
    if len(quiet) > 1 or 2 * len(repeated) <= len(powers) - len(quiet):
        return (), ()
    return tuple(quiet) or (BACKGROUND,), repeated


def _level(recording: Recording) -> Array:
    return np.asarray(np.median(recording.readings[spread(len(recording.readings), 100)], axis=0))


def block_powers(readings: Array, block: int) -> Array:
    """The variance of each block and channel."""
    blocks = readings[: len(readings) // block * block].reshape(len(readings) // block, block, -1)
    return np.vstack([blocks[rows].var(axis=1) for rows in row_blocks(len(blocks), blocks[0].size)])


def _events(recording: Recording, scale: _EventScale, needs_rests: bool = True) -> Array | None:
    """The start and the end of each; None for a clip. With `needs_rests`, none count if there is little rest."""
    readings, none = recording.readings, np.empty((0, 2), int)
    if len(readings) <= scale.longest or recording.spans[0][:2] != (0, len(readings)):
        return None
    powers = block_powers(readings, scale.block)
    at_rest = np.maximum(np.quantile(powers, QUIET_SHARE, axis=0), _DEEPEST_REST * powers.max(axis=0))
    levels = (powers / np.maximum(at_rest, np.finfo(float).tiny)).mean(axis=1)
    peak = np.quantile(levels, 0.99, method="higher")
    if peak < _CONTRAST:
        return none
    active = np.flatnonzero(levels > min(np.sqrt(peak), _CONTRAST))  # halfway to a low peak, in decibels
    firsts = np.flatnonzero(np.diff(active, prepend=-np.inf) * scale.block > scale.gap + scale.block)
    starts, stops = active[firsts], np.maximum.reduceat(active, firsts) + 1
    energies = np.add.reduceat(levels[active], firsts)
    is_event = energies >= _FAINTEST * np.quantile(energies, _MOST, method="higher")
    if is_event.sum() == 1 and len(readings) <= scale.clip:
        return None
    if needs_rests and np.sum(stops - starts) > (1 - _LEAST_REST) * len(levels):
        return none
    events = np.column_stack([starts, stops])[is_event] * scale.block
    return np.asarray(np.clip(events + np.array([-1, 1]) * (scale.gap // 3), 0, len(readings)))  # with faint edges
