"""Telling clocks, ids and other bookkeeping columns from features and labels.

A column is bookkeeping if its name and its values both say so. Where the values say so and the name does not, or
the values leave it open, the user is asked.
"""

from enum import Enum

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import changes
from mlptool_trainer.data.tables import names
from mlptool_trainer.data.tables.table import Table

_ROWS_TO_TELL = 20_000
_FEWEST_ROWS = 12  # fewer may rise by chance, or be one of each digit
_ALPHABET = 36  # a table may have one row for each letter and digit
_MOST = 0.8  # of the steps or values: a clock may start again or stall, and an id may come twice
_RARELY = 0.05
_JITTER = 0.5  # of a clock's usual step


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
    if names.SUBJECT_NAME.fullmatch(key) and not np.any(table.values[:_ROWS_TO_TELL, column] % 1 > 0):
        return Purpose.SUBJECT
    if column in table.words:
        return _purpose_of_text(table.words[column], key, len(table.values))
    values = table.values[:_ROWS_TO_TELL, column]
    steps = np.diff(values)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    is_rising = rises > _MOST * (rises + falls)
    is_steady = rises >= _MOST * len(steps) > 0 and _are_even(steps[steps > 0])

    if names.CLOCK_NAME.fullmatch(key):
        return Purpose.CLOCK if is_rising or not falls else Purpose.DOUBTFUL
    if names.CLOCK_OR_MEASURE_NAME.fullmatch(key) and is_rising:
        return Purpose.CLOCK if is_steady and name != "T" else Purpose.DOUBTFUL  # T is a temperature as often
    is_id = bool(names.ID_NAME.fullmatch(key) or names.ID_SUFFIX.fullmatch(name or ""))
    is_recording = bool(names.RECORDING_NAME.fullmatch(key))
    if (is_id or is_recording or names.ID_OR_MEASURE_NAME.fullmatch(key)) and not np.any(values % 1 > 0):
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
    if names.RECORDING_NAME.fullmatch(key):
        return Purpose.RECORDING
    if all(map(_is_time_or_date, words[:_FEWEST_ROWS])):
        return Purpose.CLOCK
    is_named_id = names.ID_NAME.fullmatch(key) and len(words) > _MOST * rows
    return Purpose.ID if is_named_id or len(words) == rows > _ALPHABET else Purpose.REAL


def _are_even(steps: Array) -> bool:
    usual = np.median(steps)
    return bool(np.mean(np.abs(steps - usual) <= _JITTER * usual) >= _MOST)


def _is_time_or_date(word: str) -> bool:
    return sum(map(str.isdigit, word)) >= 4 and (":" in word or sum(map(word.count, "-/.")) >= 2)
