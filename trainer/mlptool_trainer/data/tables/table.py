"""A table as an array, which remembers where each cell came from."""

import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import labels, limits
from mlptool_trainer.data.logs.log import LeftOut, without_controls
from mlptool_trainer.data.recording import LabelledSpan
from mlptool_trainer.data.tables.cells import name_key, parse_number
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import listed, quoted


@dataclass(frozen=True)
class Table:
    path: Path
    names: tuple[str, ...] | None
    values: Array  # in a column of text, indexes into its words; NaN for a stray word among numbers
    lines: Array  # each row's line in the file, from 1
    words: dict[int, list[str]] = field(default_factory=dict)
    strays: dict[int, dict[int, str]] = field(default_factory=dict)  # by column, then line
    notes: tuple[str, ...] = ()
    stored_as_bytes: bool = False  # it came as an array of them
    starts: Array = field(default_factory=lambda: np.empty(0, np.intp))  # the rows after a blank line or a restart
    after_status: Array = field(default_factory=lambda: np.empty(0, np.intp))  # those after a single line of text
    rate: float | None = None  # readings per second, if the file states them
    spans: tuple[LabelledSpan, ...] = ()  # labels for the rows, from another file
    left_out: LeftOut = field(default_factory=LeftOut)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def keys(self) -> list[str]:
        """The names in the form in which they are compared; empty if there is no header."""
        return [name_key(name) for name in self.names or ()]

    @cached_property
    def _all_usable(self) -> bool:
        return _usable(self.values)  # far quicker than a look at some of the columns

    def title(self, column: int) -> str:
        return f"column {quoted(self.names[column]) if self.names and self.names[column] else column + 1}"

    def option_word(self, column: int) -> str:
        """How to name the column on a command line."""
        name = self.names[column] if self.names else ""
        return name if name.isidentifier() and self.keys.count(self.keys[column]) == 1 else str(column + 1)

    def place(self, row: int, column: int) -> str:
        return f"{self.path}, row {self.lines[row]}, {self.title(column)}"

    def find(self, name: str, wanted_by: str, by_position: bool = True) -> int:
        """The column with this name, or else with this number from 1, or "first" or "last"."""
        key = name_key(name)
        matches = [column for column, other in enumerate(self.names or ()) if other == name]
        matches = matches or [column for column, other in enumerate(self.keys) if other == key]
        if len(matches) > 1:
            raise MlptoolError(f"{self.path}: {len(matches)} columns are named {quoted(name)}; rename all but one")
        if matches:
            return matches[0]
        position = {"first": 1, "last": self.width}.get(key, int(key) if key.isdecimal() and len(key) < 9 else 0)
        if by_position and 1 <= position <= self.width:
            return position - 1
        has = f"it has {listed(list(self.names))}" if self.names else f"it has no header, so give 1 to {self.width}"
        raise MlptoolError(f"{self.path}: has no column {quoted(name)}, which {wanted_by} names; {has}")

    def numbers(self, columns: list[int]) -> Array:
        for column in columns:
            if column in self.words:
                texts, codes = self.texts(column)
                wordy = np.array([parse_number(text) is None for text in texts])
                if wordy.all():
                    raise MlptoolError(
                        f"{self.place(0, column)}: {quoted(texts[0])} is not a number, nor is any other cell of "
                        f"the column; leave it out with --ignore {self.option_word(column)}, or save it as numbers"
                    )
                raise self._not_a_number(int(np.argmax(wordy[codes])), column)
        neighbours = columns == list(range(columns[0], columns[-1] + 1))
        values = self.values[:, columns[0] : columns[-1] + 1] if neighbours else self.values.take(columns, axis=1)
        if not (self._all_usable or _usable(values)):
            row, position = np.argwhere(~(np.abs(values) < limits.MAGNITUDE))[0]
            raise self._not_a_number(int(row), columns[position])
        return values

    def texts(self, column: int) -> tuple[list[str], Array]:
        """The distinct cells of a column, and each row's index among them."""
        values = self.values[:, column]
        if column in self.words:
            return self.words[column], values.astype(np.intp)
        distinct, codes = _distinct(np.ascontiguousarray(values))
        texts = [f"{value:.0f}" if value.is_integer() else repr(value) for value in distinct.tolist()]
        if column not in self.strays:
            return texts, codes
        index = {text: code for code, text in enumerate(texts)}
        for line, text in self.strays[column].items():
            codes[np.searchsorted(self.lines, line)] = index.setdefault(text, len(index))
        used, codes = np.unique(codes, return_inverse=True)
        return np.array(list(index), object)[used].tolist(), codes

    def _not_a_number(self, row: int, column: int) -> MlptoolError:
        value = self.values[row, column]
        if column in self.words:
            text = self.words[column][int(value)]
        else:
            text = self.strays.get(column, {}).get(int(self.lines[row]), str(value).replace("nan", "NaN"))
        if column not in self.words and np.isfinite(value):
            return MlptoolError(f"{self.place(row, column)}: {text} is past the limit of {limits.MAGNITUDE:g}")
        if column not in self.words and not np.isfinite(self.values[:, column]).any():
            return MlptoolError(
                f"{self.place(row, column)}: the column holds no number in any row; "
                f"leave it out with --ignore {self.option_word(column)}"
            )
        fault = f"{quoted(text)} is not a number" if text else "the cell is empty, or the row is short"
        return MlptoolError(f"{self.place(row, column)}: {fault}; correct it or delete the row")


def tidied_words(words: list[str], codes: Array) -> list[str]:
    """Merges words that differ only in padding, drops those that no row uses, and renumbers `codes` in place."""
    merged: dict[str, int] = {}
    renumbered = np.zeros(len(words))
    for code in np.flatnonzero(np.bincount(codes.astype(np.intp))).tolist():
        word = unicodedata.normalize("NFC", without_controls(words[code]).strip())
        renumbered[code] = merged.setdefault(word, len(merged))
    codes[:] = renumbered[codes.astype(np.intp)]
    return list(merged)


def _distinct(values: Array) -> tuple[Array, Array]:
    """As numpy's unique with its inverse, but without sorting millions of labels when a sample has them all."""
    distinct = np.unique(values[:: len(values) // 10_000 + 1])
    codes = np.searchsorted(distinct, values)
    if not np.array_equal(distinct.take(codes, mode="clip"), values):
        distinct, codes = np.unique(values, return_inverse=True)
    return distinct, codes


def _usable(values: Array) -> bool:
    return bool(values.min() > -limits.MAGNITUDE and values.max() < limits.MAGNITUDE)


def table_of_array(path: Path, array: Array) -> Table:
    """One array that holds features and labels both, as a table does."""
    if array.ndim != 2:
        raise MlptoolError(
            f"{path}: holds one array of shape {array.shape}; save samples and labels as x and y in an .npz"
        )
    limits.check_samples(path, len(array), array.shape[1], 8)
    values, words = np.empty(array.shape), {}
    for index, column in enumerate(array.T):
        try:
            values[:, index] = column.astype(np.float64)
        except ValueError:
            words[index], values[:, index] = labels.distinct(column)
    return Table(
        path, None, values, np.arange(1, len(array) + 1), words, stored_as_bytes=array.dtype in (np.uint8, bool)
    )
