"""A text table as an array, which remembers where each cell came from."""

import re
import unicodedata
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import limits
from mlptool_trainer.data.cells import parse_number
from mlptool_trainer.data.layout import Layout, find_layout, split_cells
from mlptool_trainer.data.text import quoted, read_lines
from mlptool_trainer.errors import MlptoolError

_BLOCK_CELLS = 100_000
_MONITOR_STAMP = re.compile(r"^\d\d:\d\d:\d\d\.\d{3} -> ?")  # the Arduino serial monitor's


@dataclass(frozen=True)
class Table:
    path: Path
    names: tuple[str, ...] | None
    values: Array  # in a column of text, indexes into its words; NaN for a stray word among numbers
    lines: Array  # each row's line in the file, from 1; a jump is a blank line
    words: dict[int, list[str]] = field(default_factory=dict)
    strays: dict[int, dict[int, str]] = field(default_factory=dict)  # by column, then line
    notes: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def title(self, column: int) -> str:
        return f"column {quoted(self.names[column]) if self.names and self.names[column] else column + 1}"

    def place(self, row: int, column: int) -> str:
        return f"{self.path}, row {self.lines[row]}, {self.title(column)}"

    def numbers(self, columns: list[int]) -> Array:
        for column in columns:
            if column in self.words:
                texts, codes = self.texts(column)
                wordy = np.array([parse_number(text) is None for text in texts])
                raise self._not_a_number(int(np.argmax(wordy[codes])), column)
        neighbours = columns == list(range(columns[0], columns[-1] + 1))
        values = self.values[:, columns[0] : columns[-1] + 1] if neighbours else self.values.take(columns, axis=1)
        if not (values.min() > -limits.MAGNITUDE and values.max() < limits.MAGNITUDE):
            row, position = np.argwhere(~(np.abs(values) < limits.MAGNITUDE))[0]
            raise self._not_a_number(row, columns[position])
        return values

    def texts(self, column: int) -> tuple[list[str], Array]:
        """The distinct cells of a column, and each row's index among them."""
        values = self.values[:, column]
        if column in self.words:
            return self.words[column], values.astype(np.intp)
        distinct, codes = np.unique(values, return_inverse=True)
        texts = {f"{value:.17g}" if value.is_integer() else repr(value): i for i, value in enumerate(distinct.tolist())}
        for line, text in self.strays.get(column, {}).items():
            codes[np.searchsorted(self.lines, line)] = texts.setdefault(text, len(texts))
        used, codes = np.unique(codes, return_inverse=True)
        return np.array(list(texts), object)[used].tolist(), codes

    def _not_a_number(self, row: int, column: int) -> MlptoolError:
        value = self.values[row, column]
        if column in self.words:
            text = self.words[column][int(value)]
        else:
            text = self.strays.get(column, {}).get(int(self.lines[row]), str(value).replace("nan", "NaN"))
        if column not in self.words and np.isfinite(value):
            return MlptoolError(f"{self.place(row, column)}: {text} is past the limit of {limits.MAGNITUDE:g}")
        fault = f"{quoted(text)} is not a number" if text else "the cell is empty, or the row is short"
        return MlptoolError(f"{self.place(row, column)}: {fault}; correct it or delete the row")


def read_table(path: Path, encoding: str | None = None, decimal: str | None = None) -> Table:
    lines = read_lines(path, encoding)
    limits.check(path, len(lines) - 1, limits.ROWS, "rows")
    if any(map(_MONITOR_STAMP.match, lines[:3])):
        lines = [_MONITOR_STAMP.sub("", line) for line in lines]
    layout = find_layout(path, lines, decimal)
    limits.check_samples(path, len(lines) - layout.first_line, layout.width - 1, 8)

    parser = _Parser(path, layout)
    values = np.empty((len(lines) - layout.first_line, layout.width))
    numbers = np.empty(len(values), np.int32)
    filled, block_lines = 0, max(_BLOCK_CELLS // layout.width, 1)
    for start in range(layout.first_line, len(lines), block_lines):
        block = lines[start : start + block_lines]
        rows, offsets = parser.parse_quickly(block) or parser.parse_each(block, start)
        values[filled : filled + len(rows)] = rows
        numbers[filled : filled + len(rows)] = offsets + start + 1
        filled += len(rows)
    if not filled:
        raise MlptoolError(f"{path}: found no rows of numbers")
    words = {column: _tidy(list(codes), values[:filled, column]) for column, codes in parser.codes.items()}
    return Table(path, layout.names, values[:filled], numbers[:filled], words, dict(parser.strays), layout.notes)


def _tidy(words: list[str], codes: Array) -> list[str]:
    """Merges words that differ only in padding, drops those that no row uses, and renumbers `codes` in place."""
    merged: dict[str, int] = {}
    renumbered = np.zeros(len(words))
    for code in np.flatnonzero(np.bincount(codes.astype(np.intp))).tolist():
        renumbered[code] = merged.setdefault(unicodedata.normalize("NFC", words[code].strip()), len(merged))
    codes[:] = renumbered[codes.astype(np.intp)]
    return list(merged)


class _Parser:
    """numpy reads the blocks of lines that are regular; the others are read cell by cell."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.layout = path, layout
        self.codes: dict[int, dict[str, int]] = {c: defaultdict(count().__next__) for c in layout.text_columns}
        self.strays: dict[int, dict[int, str]] = defaultdict(dict)

    def parse_quickly(self, block: list[str]) -> tuple[Array, Array] | None:
        layout = self.layout
        converters = {column: codes.__getitem__ for column, codes in self.codes.items()}
        if layout.decimal == ",":
            text = "\n".join(block)
            if "." in text or layout.separator == ",":
                return None
            block = text.replace(",", ".").split("\n")
            converters = {c: lambda cell, code=code: code(cell.replace(".", ",")) for c, code in converters.items()}  # type: ignore[misc]
        if layout.separator != " " and block[0].endswith(layout.separator):
            block = [line.removesuffix(layout.separator) for line in block]
        if self.codes and ' "' in block[0] and layout.separator != " ":
            return None  # numpy takes quotes after padding for text
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                delimiter = layout.separator.strip(" ") or None
                rows = np.loadtxt(
                    block, delimiter=delimiter, quotechar='"', comments=None, converters=converters, ndmin=2
                )
        except (ValueError, UserWarning):
            return None
        offsets = (
            np.arange(len(block)) if len(rows) == len(block) else np.flatnonzero([line.strip() != "" for line in block])
        )
        return (rows, offsets) if rows.shape == (len(offsets), layout.width) else None

    def parse_each(self, block: list[str], start: int) -> tuple[Array, Array]:
        layout, rows, offsets = self.layout, [], []
        header = split_cells(",".join(layout.names or ()), ",")
        for offset, line in enumerate(block):
            cells = split_cells(line, layout.separator)
            if not cells or cells == header or line.startswith("# "):  # a logger repeats its header when it restarts
                continue
            number = start + offset + 1
            if len(cells) > layout.width:
                raise MlptoolError(
                    f"{self.path}, row {number}, column {layout.width + 1}: "
                    f"the row has {len(cells)} cells, and the others have {layout.width}"
                )
            if len(cells) < layout.width and (
                layout.separator == " " or line.count(layout.separator) < layout.width - 1
            ):
                raise MlptoolError(
                    f"{self.path}, row {number}, column {len(cells) + 1}: "
                    f"the row is short, with {len(cells)} of {layout.width} cells; correct it or delete it"
                )
            cells += [""] * (layout.width - len(cells))
            rows.append([self._value(cell, column, number) for column, cell in enumerate(cells)])
            offsets.append(offset)
        return np.array(rows).reshape(-1, layout.width), np.array(offsets, np.intp)

    def _value(self, cell: str, column: int, line: int) -> float:
        if column in self.codes:
            return self.codes[column][cell]
        value = parse_number(cell, self.layout.decimal)
        if value is None:
            self.strays[column][line] = cell
        return np.nan if value is None else value
