"""From the text of a file to a table: as cells between separators, or as a log whose lines share a shape."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import limits
from mlptool_trainer.data.logs.left_out import LeftOut, without_controls, without_monitor_stamps
from mlptool_trainer.data.logs.log import Log, find_log
from mlptool_trainer.data.logs.shapes import WORD
from mlptool_trainer.data.tables.cell_rows import CellRows
from mlptool_trainer.data.tables.layout import find_layout
from mlptool_trainer.data.tables.table import Table, tidied_words
from mlptool_trainer.data.text import read_text
from mlptool_trainer.errors import MlptoolError

_BLOCK_CHARACTERS = 200_000
_LINE_END = re.compile(r"\r?\n|\r")
_STRETCHES = 5  # of the file, from its start to its end, show what kind it is
_LOG_STRETCH_LINES = 100


def read_table(path: Path, encoding: str | None = None, decimal: str | None = None, has_label: bool = True) -> Table:
    """Without `has_label`, no word in the rows is expected to be one."""
    text, notes = read_text(path, encoding)
    return replace(parse_table(path, text, decimal, has_label), notes=notes)


def parse_table(path: Path, text: str, decimal: str | None, has_label: bool = True) -> Table:
    text = without_monitor_stamps(text)
    blocks = _blocks(path, text)
    spread = {blocks[index * (len(blocks) - 1) // (_STRETCHES - 1)] for index in range(_STRETCHES)}
    sample = [line for start, stop in sorted(spread) for line in without_controls(_even(text[start:stop])).split("\n")]
    rows = _reader(path, sample, decimal, has_label, ends_in_mid_line=not text.endswith(("\n", "\r")))
    expected_rows = len(sample) * len(blocks) // len(spread)
    if 2 * expected_rows > min(limits.ROWS, limits.ARRAY_BYTES // (8 * rows.width)):  # worth counting first
        limits.check_samples(path, (text.count("\n") or text.count("\r")) - 1, rows.width - 1, 8)

    filled = 0
    values: Array = np.empty((0, rows.width))
    lines: Array = np.empty(0, np.int32)
    for start, stop in blocks:
        more_values, more_lines = rows.parse(_even(text[start:stop]), stop == len(text))
        end = filled + len(more_values)
        limits.check_samples(path, end, rows.width - 1, 8)
        if end > len(values):
            room = max(end, min(expected_rows, len(text) // rows.width)) * 5 // 4
            values, lines = _with_room(values[:filled], room), _with_room(lines[:filled], room)
        values[filled:end], lines[filled:end] = more_values, more_lines
        filled = end
    table = rows.table(values[:filled], lines[:filled])
    if not len(table.values):
        raise MlptoolError(f"{path}: found no rows of numbers")
    return table


def _reader(
    path: Path, sample: list[str], decimal: str | None, has_label: bool, ends_in_mid_line: bool
) -> "CellRows | _LogRows":
    """A file is a table, unless that loses lines, or numbers in cells of text, and its lines share a shape."""
    layout = find_layout(path, sample, decimal)
    may_name_sensors = not has_label and layout and not layout.names and 0 in layout.text_columns
    is_table = layout and layout.fits_most_lines and not layout.has_numbers_in_text
    if layout and is_table and not may_name_sensors:
        return CellRows(path, layout, ends_in_mid_line)
    step = max(len(sample) // _STRETCHES, _LOG_STRETCH_LINES)
    stretches = [line for start in range(0, len(sample), step) for line in sample[start : start + _LOG_STRETCH_LINES]]
    log = find_log(path, stretches, decimal)
    if layout and is_table:
        return _LogRows(path, log) if log and len(log.shape.lines) > 1 else CellRows(path, layout, ends_in_mid_line)
    fewest = min(2, sum(bool(line.strip()) for line in stretches) - 1)
    if log and log.readings >= fewest and not (layout and layout.is_better_than(log, stretches)):
        return _LogRows(path, log)
    if layout:
        return CellRows(path, layout, ends_in_mid_line)
    raise MlptoolError(f"{path}: found no rows of numbers")


def _even(text: str) -> str:
    """With one kind of line end, and none after the last line."""
    return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).removesuffix("\n")


def _with_room(array: Array, rows: int) -> Array:
    larger = np.empty((rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def _blocks(path: Path, text: str) -> list[tuple[int, int]]:
    """Stretches of whole lines. Millions of lines at once would cost more to hold than to parse."""
    ends = [0]
    while len(ends) == 1 or ends[-1] < len(text):
        match = _LINE_END.search(text, ends[-1] + _BLOCK_CHARACTERS)
        ends.append(match.end() if match else len(text))
        if ends[-1] - ends[-2] > limits.LINE_CHARACTERS + _BLOCK_CHARACTERS:
            raise MlptoolError(f"{path}: has a line longer than the limit of {limits.LINE_CHARACTERS:,} characters")
    return list(pairwise(ends))


class _LogRows:
    """A serial log as the rows of a table."""

    def __init__(self, path: Path, log: Log) -> None:
        self.width = len(log.shape.fields)
        self._path, self._names, self._left_out = path, log.names, LeftOut()
        self._picker = log.picker(path, self._left_out)
        word_columns = [column for column, kind in enumerate(log.shape.fields) if kind == WORD]
        self._codes: dict[int, dict[str, int]] = {column: defaultdict(count().__next__) for column in word_columns}
        self._breaks: list[Array] = []

    def parse(self, text: str, is_last: bool) -> tuple[Array, Array]:
        readings = self._picker.pick(without_controls(text).split("\n"), is_last)
        self._breaks.append(np.vstack([readings.follows_break, readings.follows_status]))
        values = np.empty((len(readings), self.width))
        for column, cells in enumerate(readings.columns):
            values[:, column] = list(map(self._codes[column].__getitem__, cells)) if column in self._codes else cells
        return values, readings.lines

    def table(self, values: Array, lines: Array) -> Table:
        words = {column: tidied_words(list(codes), values[:, column]) for column, codes in self._codes.items()}
        starts, status = map(np.flatnonzero, np.hstack(self._breaks))
        return Table(
            self._path, self._names, values, lines, words, left_out=self._left_out, starts=starts, after_status=status
        )
