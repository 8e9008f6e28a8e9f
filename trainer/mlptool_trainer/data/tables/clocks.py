"""A table's clock: its unit, and where it restarts or jumps."""

import re
from typing import NamedTuple

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.tables import names
from mlptool_trainer.data.tables.bookkeeping import Purpose, purpose_of
from mlptool_trainer.data.tables.table import Table

UNIT_NAMES = {1: "seconds", 1e-3: "milliseconds", 1e-6: "microseconds", 1e-9: "nanoseconds"}
_USUAL_RATE = 30  # a clock that names no unit gets the one that brings its rate nearest to this: 1 to 950 Hz
_UNIX_TIMES = 1e9, 4e9  # seconds, from 2001 to 2096
_JUMP = 5  # times the usual step, so that a late or lost reading is none
_USUAL = 0.8  # the quantile of the steps: readings that come in bursts have short steps between the long ones
_DAY = 24 * 3600
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)")


class Clock(NamedTuple):
    column: int
    ticks: Array
    unit: float | None  # seconds in a tick, if the column's name or its dates tell

    @property
    def is_date(self) -> bool:
        return self.unit is not None and bool(self.ticks[0] * self.unit >= _UNIX_TIMES[0])

    @property
    def step(self) -> float:
        """The usual one, in ticks. It is 0 if the clock does not run, as in a table that was shuffled."""
        steps = np.diff(self.ticks)
        forward = steps[steps > 0]
        runs = len(forward) > 2 * np.count_nonzero(steps < 0)
        return float(np.quantile(forward, _USUAL, method="lower")) if runs else 0.0

    def breaks(self) -> Array:
        """A mask of the rows at which it has gone back, or far ahead."""
        steps, usual = np.diff(self.ticks, prepend=self.ticks[0]), self.step
        return np.asarray(((steps < 0) | (steps > _JUMP * usual)) & (usual > 0))

    def likely_unit(self, rate: float | None) -> float | None:
        """None if it does not run, or only counts the rows. `rate` is the one that is expected."""
        step = self.step
        if not step or (self.unit is None and step == 1):
            return None
        return self.unit or min(UNIT_NAMES, key=lambda unit: abs(np.log(unit * step * (rate or _USUAL_RATE))))


def find_clock(table: Table, columns: list[int]) -> Clock | None:
    """Of several, the first whose name gives its unit. A column that only rises counts if it has no name."""
    clocks = []
    for column in columns:
        key, purpose = table.keys[column] if table.names else "", purpose_of(table, column)
        may_be_time = names.is_time_name(key) or (column == 0 and not key)
        if purpose is Purpose.CLOCK or (purpose is Purpose.DOUBTFUL and may_be_time):
            clocks.append((names.time_unit(key) is None, clock_in(table, column)))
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
    return Clock(column, ticks, names.time_unit(table.keys[column] if table.names else "") or next(of_date, None))
