"""A log as it arrives from a port: its readings by the rule for files, their rate, and a model's windows of them."""

import re
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.logs.log import (
    LeftOut,
    Log,
    ReadingPicker,
    Readings,
    find_log,
    without_controls,
)
from mlptool_trainer.data.logs.shapes import LONGEST_LINE, WORD
from mlptool_trainer.data.rates import TOLERANCE, clock_rate, rounded_rate
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.data.tables.bookkeeping import find_clock
from mlptool_trainer.data.tables.columns import match_columns
from mlptool_trainer.data.tables.table import Table
from mlptool_trainer.data.windows import sliding_windows

ENOUGH_READINGS = 10  # to be sure of a shape; a boot message repeats one less often
LINES_TO_TELL = 400
_LINE_END = re.compile(rb"\r*\n|\r(?=[^\r\n])")

_READINGS_TO_TELL = 50  # the rate


class LogStream:
    """It holds back the lines that are no readings so far, since they may turn out to be.

    As in a file, the shape that most lines have is that of the readings. So if a sketch first prints a calibration,
    `log` is replaced once the lines after it outnumber it."""

    def __init__(self, source: object, decimal: str | None = None) -> None:
        self.log: Log | None = None
        self.count = 0  # readings of that log
        self.left_out = LeftOut()
        self._first_line = self.last_line = ""
        self._source, self._decimal = source, decimal
        self._picker: ReadingPicker | None = None
        self._waiting: deque[str] = deque(maxlen=LINES_TO_TELL)  # since the last reading
        self._lines = 0  # how many have come
        self._unfinished = b""

    def feed(self, data: bytes) -> Readings | None:
        *ended, self._unfinished = _LINE_END.split(self._unfinished + data)
        self._unfinished = self._unfinished[:LONGEST_LINE]
        lines = [without_controls(line.decode(errors="replace")) for line in ended]
        self.last_line = next((line for line in reversed(lines) if line.strip()), self.last_line)
        self._first_line = self._first_line or next(filter(None, map(str.strip, lines)), "")
        self._lines += len(lines)
        if self._picker is None:
            return self._settle([*self._waiting, *lines], ENOUGH_READINGS) if lines else None
        readings = self._pick(lines)
        if readings or not lines or len(self._waiting) < ENOUGH_READINGS:
            return readings
        if self.count < LINES_TO_TELL and (other := self.settle(max(self.count + 1, ENOUGH_READINGS))):
            return other
        if len(self._waiting) == LINES_TO_TELL and self._picker.change:
            raise self._picker.change
        return readings

    def settle(self, fewest: int) -> Readings | None:
        """Takes the shape of the waiting lines for the log's, if that many readings have it."""
        return self._settle(list(self._waiting), fewest)

    def finish(self) -> Readings | None:
        """What is still held back. A line without its end is cut."""
        if self._unfinished.strip() and not self._unfinished.endswith(b"\r"):
            self.left_out.damaged += 1
        readings = self.feed(b"\n") if self._unfinished.endswith(b"\r") else None
        self._unfinished = b""
        readings = readings or self.settle(max(self.count + 1, 2))
        if self._picker and self._picker.change:
            raise self._picker.change
        return readings

    def _settle(self, lines: list[str], fewest: int) -> Readings | None:
        log = find_log(self._source, lines[-LINES_TO_TELL:], self._decimal) if lines else None
        self._waiting.clear()
        if log is None or log.readings < fewest:
            self._waiting += lines
            return None
        earlier = self._lines - len(lines)
        self.left_out = LeftOut(messages=earlier, first=(1, self._first_line) if earlier else None)
        self._picker = ReadingPicker(self._source, log, self.left_out, earlier + 1, is_live=True)
        self.log, self.count = log, 0
        return self._pick(lines)

    def _pick(self, lines: list[str]) -> Readings:
        assert self._picker and self.log
        readings = self._picker.pick(lines)
        if readings:
            self.count += len(readings)
            self._waiting.clear()
            later = self._lines - (int(readings.lines[-1]) + len(self.log.shape.lines) - 1)
            lines = lines[len(lines) - later :]
        self._waiting += lines
        return readings


class Windows(NamedTuple):
    x: Array
    first_lines: Array
    last_lines: Array
    is_fresh: bool  # they are the first since a break


class StreamSamples:
    """Windows start where they would in a file: after each break, and then a step apart. It keeps one window.

    Only a break before the first window is full is passed over, so that no message can keep a model from answering."""

    def __init__(self, source: str, log: Log, schema: Schema) -> None:
        kinds = log.shape.fields
        words = {column: [""] for column, kind in enumerate(kinds) if kind == WORD}
        self._table = Table(Path(source), log.names, np.zeros((1, len(kinds))), np.ones(1, int), words)
        self._columns = match_columns(self._table, schema.form, schema.row_length, schema.targets).features
        self._table.numbers(self._columns)  # refuses words where the model needs numbers
        self._window, self._step = schema.form.window, schema.form.step
        self._rows, self._lines = np.empty((0, len(self._columns))), np.empty(0, int)
        self._first, self._rate = self._table.values[:0], schema.form.rate
        self._clock_rate: float | None = None
        self._has_answered = False  # since the last break
        self._skip = 0  # readings between two windows, if the step is longer than they are

    def add(self, readings: Readings) -> list[Windows]:
        """The samples that these readings complete, with a new entry after each break."""
        rows = np.column_stack([readings.columns[column] for column in self._columns])
        found = []
        for part in np.split(np.arange(len(rows)), np.flatnonzero(readings.follows_break)):
            if len(part) and readings.follows_break[part[0]] and self._has_answered:
                self._rows, self._lines, self._skip, self._has_answered = self._rows[:0], self._lines[:0], 0, False
            self._rows = np.concatenate([self._rows, rows[part]])
            self._lines = np.concatenate([self._lines, readings.lines[part]])
            x = sliding_windows(self._rows[self._skip :], self._window, self._step)
            if len(x):
                firsts = self._skip + self._step * np.arange(len(x))
                lines = self._lines[firsts], self._lines[firsts + self._window - 1]
                found.append(Windows(np.array(x), *lines, is_fresh=not self._has_answered))
                self._has_answered = True
            following = self._skip + len(x) * self._step
            self._skip = max(following - len(self._rows), 0)
            self._rows, self._lines = self._rows[following:], self._lines[following:]
        return found

    def rate_by_clock(self, readings: Readings) -> float | None:
        """Once enough readings with a clock have come; None until then, and if they have none."""
        if len(self._first) < _READINGS_TO_TELL:
            columns = [np.zeros(len(cells)) if cells.dtype == object else cells for cells in readings.columns]
            self._first = np.concatenate([self._first, np.column_stack(columns)])
            table = replace(self._table, values=self._first, words={})
            clock = find_clock(table, [column for column in range(table.width) if column not in self._columns])
            if len(self._first) >= _READINGS_TO_TELL and clock and (unit := clock.likely_unit(self._rate)):
                self._clock_rate = None if clock.breaks().any() else clock_rate(clock.ticks * unit)[0]
        return self._clock_rate


class ArrivalRate:
    """The rate at which readings come from a port: a line fitted to their count over time, in constant memory."""

    _FEWEST_SECONDS = 1.0
    _MOST_JITTER = 0.1  # seconds; readings that stray further from the line come with pauses, and have no rate

    def __init__(self) -> None:
        self._count, self._start, self._seconds = 0, 0.0, 0.0
        self._moments = np.zeros((3, 3))  # sums of the products of 1, the count and the time

    def add(self, count: int, now: float) -> None:
        self._start = self._start if self._count else now
        self._count, self._seconds = self._count + count, now - self._start
        point = np.array([1, self._count, self._seconds])
        self._moments += np.outer(point, point)

    @property
    def rate(self) -> float | None:
        if self._seconds < self._FEWEST_SECONDS or self._moments[0, 0] < 3:
            return None
        means = self._moments / self._moments[0, 0]
        (of_count, together), (_, of_time) = means[1:, 1:] - np.outer(means[0, 1:], means[0, 1:])
        is_steady = of_time - together**2 / of_count < max(self._MOST_JITTER**2, TOLERANCE**2 * of_time)
        return rounded_rate(float(of_count / together)) if is_steady else None
