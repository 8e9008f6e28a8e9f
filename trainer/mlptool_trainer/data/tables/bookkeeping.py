"""Telling clocks, ids and other bookkeeping columns from features and labels, and reading the clocks.

A column is bookkeeping if its name and its values both say so. Where the values say so and the name does not, or
the values leave it open, the user is asked.
"""

import re
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import changes
from mlptool_trainer.data.tables import cells
from mlptool_trainer.data.tables.table import Table

_ROWS_TO_TELL = 20_000
_FEWEST_ROWS = 12  # fewer may rise by chance, or be one of each digit
_ALPHABET = 36  # a table may have one row for each letter and digit
_MOST = 0.8  # of the steps or values: a clock may start again or stall, and an id may come twice
_RARELY = 0.05
_JITTER = 0.5  # of a clock's usual step

UNIT_NAMES = {1: "seconds", 1e-3: "milliseconds", 1e-6: "microseconds", 1e-9: "nanoseconds"}
_USUAL_RATE = 30  # a clock that names no unit gets the one that brings its rate nearest to this: 1 to 950 Hz
_UNIX_TIMES = 1e9, 4e9  # seconds, from 2001 to 2096
_JUMP = 5  # times the usual step, so that a late or lost reading is none
_USUAL = 0.8  # the quantile of the steps: readings that come in bursts have short steps between the long ones
_DAY = 24 * 3600
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)")


class Purpose(Enum):
    REAL = "a feature or a label"
    CLOCK = "a time"
    ID = "a row number or id"
    RECORDING = "the number of a recording"
    SUBJECT = "the name or number of a person"
    DOUBTFUL = "a measurement, or only a time or number"


@np.errstate(all="ignore")  # cells that are no numbers are reported once their columns are chosen
def purpose_of(table: Table, column: int) -> Purpose:
    name, key = (table.names[column], table.keys[column]) if table.names else (None, "unnamed")
    if cells.SUBJECT_NAME.fullmatch(key) and not np.any(table.values[:_ROWS_TO_TELL, column] % 1 > 0):
        return Purpose.SUBJECT
    if column in table.words:
        return _purpose_of_text(table.words[column], key, len(table.values))
    values = table.values[:_ROWS_TO_TELL, column]
    steps = np.diff(values)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    is_rising = rises > _MOST * (rises + falls)
    is_steady = rises >= _MOST * len(steps) > 0 and _are_even(steps[steps > 0])

    if cells.CLOCK_NAME.fullmatch(key):
        return Purpose.CLOCK if is_rising or not falls else Purpose.DOUBTFUL
    if cells.CLOCK_OR_MEASURE_NAME.fullmatch(key) and is_rising:
        return Purpose.CLOCK if is_steady and name != "T" else Purpose.DOUBTFUL  # T is a temperature as often
    is_id = bool(cells.ID_NAME.fullmatch(key) or cells.ID_SUFFIX.fullmatch(name or ""))
    is_recording = bool(cells.RECORDING_NAME.fullmatch(key))
    if (is_id or is_recording or cells.ID_OR_MEASURE_NAME.fullmatch(key)) and not np.any(values % 1 > 0):
        is_unique = len(np.unique(values)) > _MOST * len(values)
        comes_in_runs = 2 * np.count_nonzero(changes(values)) <= len(values)
        if is_recording and comes_in_runs:
            return Purpose.RECORDING
        if (is_id and (is_unique or not rises + falls)) or (is_steady and np.median(steps) == 1):
            return Purpose.ID
        if is_unique or (comes_in_runs and rises + falls) or key.startswith(("recording", "session")):
            return Purpose.DOUBTFUL
    # Loggers put their clock first. Elsewhere, a column that starts again is the inner loop of a sweep.
    if column == 0:
        counts_up = rises == len(steps) and not np.any(values % 1)
        looks_like_clock = counts_up or (is_steady and falls <= _RARELY * rises)
    else:
        looks_like_clock = is_steady and not falls
    return Purpose.DOUBTFUL if looks_like_clock and len(values) >= _FEWEST_ROWS else Purpose.REAL


def _purpose_of_text(words: list[str], key: str, rows: int) -> Purpose:
    if cells.RECORDING_NAME.fullmatch(key):
        return Purpose.RECORDING
    if all(map(_is_time_or_date, words[:_FEWEST_ROWS])):
        return Purpose.CLOCK
    is_named_id = cells.ID_NAME.fullmatch(key) and len(words) > _MOST * rows
    return Purpose.ID if is_named_id or len(words) == rows > _ALPHABET else Purpose.REAL


def _are_even(steps: Array) -> bool:
    usual = np.median(steps)
    return bool(np.mean(np.abs(steps - usual) <= _JITTER * usual) >= _MOST)


def _is_time_or_date(word: str) -> bool:
    return sum(map(str.isdigit, word)) >= 4 and (":" in word or sum(map(word.count, "-/.")) >= 2)


@dataclass(frozen=True)
class Clock:
    column: int
    ticks: Array
    unit: float | None  # seconds in a tick, if the column's name or its dates tell

    @property
    def is_date(self) -> bool:
        return self.unit is not None and bool(self.ticks[0] * self.unit >= _UNIX_TIMES[0])

    @cached_property
    def step(self) -> float:
        """The usual one, in ticks. It is 0 if the clock does not run, as in a table that was shuffled."""
        steps = np.diff(self.ticks)
        forward = np.sort(steps[steps > 0])
        runs = len(forward) > 2 * np.count_nonzero(steps < 0)
        return float(forward[int(_USUAL * (len(forward) - 1))]) if runs else 0.0

    def breaks(self) -> Array:
        """A mask of the rows at which it has gone back, or far ahead."""
        steps = np.diff(self.ticks, prepend=self.ticks[0])
        return np.asarray(((steps < 0) | (steps > _JUMP * self.step)) & (self.step > 0))

    def likely_unit(self, rate: float | None) -> float | None:
        """None if it does not run, or only counts the rows. `rate` is the one that is expected."""
        if not self.step or (self.unit is None and self.step == 1):
            return None
        return self.unit or min(UNIT_NAMES, key=lambda unit: abs(np.log(unit * self.step * (rate or _USUAL_RATE))))


def find_clock(table: Table, columns: list[int]) -> Clock | None:
    """Of several, the first whose name gives its unit. A column that only rises counts if it has no name."""
    clocks = []
    for column in columns:
        key, purpose = table.keys[column] if table.names else "", purpose_of(table, column)
        may_be_time = cells.is_time_name(key) or (column == 0 and not key)
        if purpose is Purpose.CLOCK or (purpose is Purpose.DOUBTFUL and may_be_time):
            clocks.append((cells.time_unit(key) is None, clock_in(table, column)))
    return min(clocks, key=lambda item: (not item[1].step, item[0]))[1] if clocks else None


def clock_in(table: Table, column: int) -> Clock:
    ticks = table.values[:, column]
    if column in table.words:
        times = (_TIME_OF_DAY.search(word) for word in table.words[column])
        of_words = [3600 * int(t[1]) + 60 * int(t[2]) + float(t[3].replace(",", ".")) if t else np.nan for t in times]
        ticks = np.array(of_words)[ticks.astype(np.intp)]
        midnights = np.cumsum(np.diff(ticks, prepend=ticks[0]) < -_DAY / 2)
        return Clock(column, ticks + _DAY * midnights, 1)
    of_date = (unit for unit in UNIT_NAMES if _UNIX_TIMES[0] <= ticks[0] * unit <= _UNIX_TIMES[1])
    return Clock(column, ticks, cells.time_unit(table.keys[column] if table.names else "") or next(of_date, None))
