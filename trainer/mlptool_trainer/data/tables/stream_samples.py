"""A model's samples from readings as they arrive."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.logs.log import Log
from mlptool_trainer.data.logs.readings import Readings
from mlptool_trainer.data.logs.shapes import WORD
from mlptool_trainer.data.rates import clock_rate
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.data.tables.clocks import find_clock
from mlptool_trainer.data.tables.columns import match_columns
from mlptool_trainer.data.tables.table import Table
from mlptool_trainer.data.windows import sliding_windows

_READINGS_TO_TELL = 50  # the rate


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
