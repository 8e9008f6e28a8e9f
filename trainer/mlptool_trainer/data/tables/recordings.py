"""From the rows of tables to recordings: where each ends, whose it is, and at what rate it was made."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import accumulate, pairwise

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
    rows: Dataset, tables: Sequence[tuple[Table, ColumnRoles]], is_new: bool
) -> tuple[list[Recording], list[str]]:
    """`rows` are those of all the tables. The recordings are brought to the rate of their format; and notes.

    If that has none, a new model gets their usual rate. For any other they stay as they are, as it has learned them."""
    assert rows.recordings is not None
    recordings, clocks, assumed = [], [], dict[str, None]()
    rate = expected = rows.sample_format.rate
    for (table, columns), end in zip(tables, accumulate(len(table.values) for table, _ in tables), strict=True):
        clock, seconds, breaks = find_clock(table, columns.unused(table)), None, np.zeros(len(table.values), bool)
        if clock and (unit := clock.likely_unit(expected)):
            seconds, breaks = (clock.ticks - clock.ticks[0]) * unit, clock.breaks()
            expected = expected or 1 / (clock.step * unit)
            if clock.unit is None and not rate:
                assumed[f"Took {table.title(clock.column)} for {UNIT_NAMES[unit]}; --sample-rate corrects that."] = None
        own = slice(end - len(table.values), end)
        x, y, numbers = np.ascontiguousarray(rows.x[own]), rows.y[own], rows.recordings[own]
        starts = np.flatnonzero(is_first := changes(numbers))
        is_broken = np.logical_or.reduceat(breaks & ~is_first, starts)  # a recording column overrules the clock
        spans = _spans(None if rows.regression else y, is_first)
        for start, own_spans, has_break in zip(starts.tolist(), spans, is_broken.tolist(), strict=True):
            part, number = slice(start, start + own_spans[-1].stop), int(numbers[start])
            targets = y[part] if rows.regression else None
            subject = None if rows.subjects is None else int(rows.subjects[own.start + start])
            recordings.append(
                Recording(table.path, x[part], table.rate, own_spans, number, table.lines[part], 0, targets, subject)
            )
            clocks.append(None if seconds is None or has_break else seconds[part])
    if not (rate or is_new):
        return [replace(each, rate=None) for each in recordings], []
    recordings, notes = at_one_rate(recordings, clocks, rate)
    return recordings, [*assumed, *notes]


def suggested_window(rows: Dataset, table: Table, columns: ColumnRoles, files: int) -> str | None:
    """For a log that was read without one: a recording if all are as long, an event's length, or about 1.5 s."""
    classes = rows.class_numbers()
    recordings = np.zeros_like(classes) if rows.recordings is None else rows.recordings
    lengths = np.bincount(recordings)
    if len(lengths) > files and np.ptp(lengths) == 0 and 1 < lengths[0] <= _LONGEST_WINDOW:
        return f"Each row is a sample. To make each recording one, give --window {lengths[0]}."
    if rows.x.shape[1] > _MOST_CHANNELS or not (rows.timed or follow_each_other(rows, classes)):
        return None
    clock = find_clock(table, columns.unused(table))
    rate = table.rate or (1 / (clock.step * unit) if clock and (unit := clock.likely_unit(None)) else None)
    starts = np.flatnonzero(changes(classes) | changes(recordings))
    runs = np.diff(starts, append=len(classes))
    is_event = ~np.isin(classes[starts], () if rows.regression else background_outputs(np.unique(rows.y)))
    usual_run = np.median(runs[is_event] if is_event.any() else runs)
    window = 2 ** round(np.log2(min(np.clip(1.5 * rate, 16, _LONGEST_WINDOW) if rate else 64, usual_run)))
    seconds = f" ({window / rate:.2g} s)" if rate else ""
    advice = f"The rows follow each other in time. To learn how they change, try --window {window}{seconds}."
    return advice if window >= 8 else None


def _spans(labels: Array | None, is_first: Array) -> list[tuple[LabelledSpan, ...]]:
    """For each recording, the runs of a label in it."""
    spans: list[list[LabelledSpan]] = []
    starts = np.flatnonzero(is_first if labels is None else is_first | changes(labels))
    for start, stop in pairwise([*starts.tolist(), len(is_first)]):
        if is_first[start]:
            first = start
            spans.append([])
        spans[-1].append(LabelledSpan(start - first, stop - first, None if labels is None else labels[start]))
    return list(map(tuple, spans))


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
