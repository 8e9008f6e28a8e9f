"""From the rows of tables to recordings: where each ends, whose it is, and at what rate it was made."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import pairwise

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset, changes
from mlptool_trainer.data.independence.time_order import follow_each_other
from mlptool_trainer.data.rates import at_one_rate
from mlptool_trainer.data.recording import LabelledSpan, Recording
from mlptool_trainer.data.tables.bookkeeping import UNIT_NAMES, Purpose, clock_in, find_clock
from mlptool_trainer.data.tables.cells import name_key
from mlptool_trainer.data.tables.columns import ColumnRoles
from mlptool_trainer.data.tables.table import Table
from mlptool_trainer.model.events import background_outputs

_LONGEST_WINDOW, _MOST_CHANNELS = 512, 32  # of a window that is suggested


def number_recordings(table: Table, columns: ColumnRoles, classes: Array, window: int = 1) -> Array:
    """For each row: as the column says, or else a new one after each break. None has two subjects."""
    names, owners = ([], None) if columns.group is None else table.texts(columns.group)
    if owners is None or len(names) == len(owners):  # a subject for each row is only an id
        owners = np.zeros_like(classes)
    if columns.recording is None:
        return np.cumsum(_breaks(table, columns, window) | changes(owners)) - 1
    numbers = table.texts(columns.recording)[1]
    numbers = _pairs(numbers, owners) if owners.any() else numbers
    return _pairs(numbers, classes) if _restarts_per_class(numbers, classes) else numbers


def subjects(table: Table, columns: ColumnRoles) -> Array:
    """A digest of each row's subject, which is the same in every file. Rows that name none share one."""
    names, codes = ([""], np.zeros(len(table.values), np.intp)) if columns.group is None else table.texts(columns.group)
    digests = b"".join(blake2b(name_key(name).encode(errors="replace"), digest_size=8).digest() for name in names)
    return np.asarray(np.frombuffer(digests, "<u8")[codes])


def has_blocks_of_one_label(table: Table, columns: ColumnRoles) -> bool:
    """Whether breaks part recordings, rather than the classes or nothing in particular."""
    if not columns.labels or not _breaks(table, columns).any():
        return False
    texts, classes = table.texts(columns.labels[0])
    blocks = number_recordings(table, columns, np.zeros_like(classes))
    return bool(blocks[-1] >= len(texts) and np.all(changes(blocks)[changes(classes)]))


def recordings_of(
    rows: Dataset, tables: Sequence[tuple[Table, ColumnRoles]], rate: float | None, keep_unknown: bool
) -> tuple[list[Recording], list[str]]:
    """`rows` are those of all the tables. The recordings have `rate`, or else the usual one among them; and notes.

    With `keep_unknown`, no rate means that they stay as they are, as a model that knows no rate has learned them."""
    recordings, offset, expected, assumed = [], 0, rate, dict[str, None]()
    for table, columns in tables:
        clock, seconds, breaks = find_clock(table, columns.unused(table)), None, np.zeros(len(table.values), bool)
        if clock and (unit := clock.likely_unit(expected)):
            seconds, breaks = (clock.ticks - clock.ticks[0]) * unit, clock.breaks()
            expected = expected or 1 / (clock.step * unit)
            if clock.unit is None:
                assumed[f"Took {table.title(clock.column)} for {UNIT_NAMES[unit]}; --sample-rate corrects that."] = None
        own = rows.take(slice(offset, offset + len(table.values)))
        assert own.recordings is not None
        x, is_first = np.ascontiguousarray(own.x), changes(own.recordings)
        starts = np.flatnonzero(is_first)
        is_broken = np.logical_or.reduceat(breaks & ~is_first, starts)  # a recording column overrules the clock
        for start, spans, has_break in zip(starts.tolist(), _spans(own, is_first), is_broken.tolist(), strict=True):
            part = slice(start, start + spans[-1].stop)
            recordings.append(
                Recording(
                    table.path,
                    x[part],
                    table.rate,
                    tuple(spans),
                    int(own.recordings[start]),
                    table.lines[part],
                    targets=own.y[part] if own.regression else None,
                    subject=None if own.subjects is None else int(own.subjects[start]),
                    clock=None if seconds is None or has_break else seconds[part],
                )
            )
        offset += len(table.values)
    if keep_unknown and rate is None:
        return [replace(each, rate=None, clock=None) for each in recordings], []
    recordings, notes = at_one_rate(recordings, rate)
    return recordings, [*(() if rate else assumed), *notes]


def suggested_window(rows: Dataset, table: Table, columns: ColumnRoles, files: int) -> str | None:
    """For a log that was read without one: a recording if all are as long, an event's length, or about 1.5 s."""
    classes, recordings = (
        rows.class_numbers(),
        np.zeros(len(rows.y), int) if rows.recordings is None else rows.recordings,
    )
    if (
        recordings.max() >= files
        and np.ptp(lengths := np.bincount(recordings)) == 0
        and 1 < lengths[0] <= _LONGEST_WINDOW
    ):
        return f"Each row is a sample. To make each recording one, give --window {lengths[0]}."
    if rows.x.shape[1] > _MOST_CHANNELS or not (rows.timed or follow_each_other(rows, classes)):
        return None
    clock = find_clock(table, columns.unused(table))
    rate = table.rate or (1 / (clock.step * unit) if clock and (unit := clock.likely_unit(None)) else None)
    starts = np.flatnonzero(changes(classes) | changes(recordings))
    runs, is_event = (
        np.diff(starts, append=len(classes)),
        ~np.isin(classes[starts], () if rows.regression else background_outputs(np.unique(rows.y))),
    )
    usual = np.median(runs[is_event] if is_event.any() else runs)
    window = min(
        2 ** round(np.log2(np.clip(1.5 * rate, 16, _LONGEST_WINDOW) if rate else 64)), 2 ** round(np.log2(usual))
    )
    seconds = f" ({window / rate:.2g} s)" if rate else ""
    advice = f"The rows follow each other in time. To learn how they change, try --window {window}{seconds}."
    return advice if window >= 8 else None


def _spans(rows: Dataset, is_first: Array) -> list[list[LabelledSpan]]:
    """For each recording, the runs of a label in it."""
    spans: list[list[LabelledSpan]] = []
    starts = np.flatnonzero(is_first if rows.regression else is_first | changes(rows.y))
    for start, stop in pairwise([*starts.tolist(), len(is_first)]):
        if is_first[start]:
            first = start
            spans.append([])
        spans[-1].append(LabelledSpan(start - first, stop - first, None if rows.regression else rows.y[start]))
    return spans


def _breaks(table: Table, columns: ColumnRoles, window: int = 1) -> Array:
    """A mask of the rows after a blank line or a restart, and of those at which a clock goes back or jumps."""
    breaks = np.zeros(len(table.values), bool)
    breaks[table.starts] = True
    for column in columns.unused_as(table, Purpose.CLOCK, Purpose.DOUBTFUL):
        breaks |= clock_in(table, column).breaks()
    if window > 1 and len(table.after_status):  # a sketch may announce each window that a trigger sets off
        bounds = np.unique([0, *table.after_status, *np.flatnonzero(breaks), len(breaks)])
        breaks[table.after_status] |= np.median(np.diff(bounds)) == window
    return breaks


def _pairs(first: Array, second: Array) -> Array:
    """A number for each pair that occurs."""
    return np.asarray(np.unique(first * (second.max() + 1) + second, return_inverse=True)[1])


def _restarts_per_class(numbers: Array, classes: Array) -> bool:
    """Recordings are numbered anew for each class if the rows come class by class, and numbers come back."""
    return bool(changes(classes).sum() == classes.max() + 1 and changes(numbers).sum() > numbers.max() + 1)
