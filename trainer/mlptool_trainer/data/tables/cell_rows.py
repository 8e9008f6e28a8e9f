"""The rows of an ordinary table, whose cells stand between separators."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import compress, count
from pathlib import Path
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.logs.log import LeftOut, is_blank, without_controls
from mlptool_trainer.data.tables.cells import is_missing, is_number, parse_number
from mlptool_trainer.data.tables.layout import Layout, split_cells
from mlptool_trainer.data.tables.table import Table, tidied_words
from mlptool_trainer.errors import MlptoolError

_PLAIN_NUMBER = r" *[-+]?\d+(?:{mark}\d+)?(?:[eE][-+]?\d+)? *"
_NUMBERS = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")
_UNPRINTABLE = {"inf", "-inf", "ovf"}  # as Serial.print has them


class CellRows:
    """numpy reads the lines that are regular; the others are looked at one by one."""

    def __init__(self, path: Path, layout: Layout, ends_in_mid_line: bool) -> None:
        self.width = layout.width
        self._path, self._layout, self._left_out = path, layout, LeftOut()
        self._ends_in_mid_line, self._lines_read = ends_in_mid_line, 0
        self._codes: dict[int, dict[str, int]] = {c: defaultdict(count().__next__) for c in layout.text_columns}
        self._strays: dict[int, dict[int, str]] = defaultdict(dict)
        self._messages: list[int] = []  # their lines
        self._status: list[int] = []  # those of the messages that are neither a header nor a rule
        self._misfits: dict[int, str] = {}  # the lines with too few or too many cells
        for number, line in layout.skipped:
            self._left_out.add(number + 1, line, is_message=True)
        plain = _PLAIN_NUMBER.format(mark=re.escape(layout.decimal))
        between = r"[ \t]+" if layout.separator == " " else re.escape(layout.separator)
        word = rf'[^"{re.escape(layout.separator)}]+'
        cells = [word if column in self._codes else plain for column in range(layout.width)]
        self._regular = between.join(cells).replace(" *", "") if layout.separator == " " else between.join(cells)

    def parse(self, text: str, _is_last: bool) -> tuple[Array, Array]:
        """The rows of the next whole lines, and the number of each row's line."""
        block, skipped = text.split("\n"), max(self._layout.first_line - self._lines_read, 0)
        first_line, self._lines_read = self._lines_read + skipped + 1, self._lines_read + len(block)
        del block[:skipped]
        if quick := self._parse_quickly(block):
            return quick[0], quick[1] + first_line
        block = without_controls(text).split("\n")[skipped:]
        rows, is_done = np.empty((len(block), self.width)), np.zeros(len(block), bool)
        for chosen in self._likely_regular(block):
            if quick := self._parse_quickly(list(compress(block, chosen))):
                rows[chosen], is_done = quick[0], np.array(chosen)
                break
        for offset in np.flatnonzero(~is_done).tolist():
            if row := self._parse_line(block[offset], first_line + offset):
                rows[offset], is_done[offset] = row, True
        return rows[is_done], np.flatnonzero(is_done) + first_line

    def table(self, values: Array, lines: Array) -> Table:
        cut = self._cut_rows(lines)
        for number, text in cut.items():
            self._left_out.add(number, text, is_message=False)
        if cut and (is_cut := np.isin(lines, list(cut))).any():
            values, lines = values[~is_cut], lines[~is_cut]
        strays = {
            column: {n: text for n, text in cells.items() if n not in cut} for column, cells in self._strays.items()
        }
        words = {column: tidied_words(list(codes), values[:, column]) for column, codes in self._codes.items()}
        gaps = np.diff(lines)
        spacing = 2 if len(gaps) > 1 and gaps.min() == 2 else 1  # some writers leave a blank line after every row
        is_status = np.diff(np.searchsorted(self._status, lines)) == 1 if self._status else np.zeros(len(gaps), bool)
        starts, status = np.flatnonzero(gaps > spacing * (1 + is_status)) + 1, np.flatnonzero(is_status) + 1
        strays = {column: cells for column, cells in strays.items() if cells}
        return Table(
            self._path,
            self._layout.names,
            values,
            lines,
            words,
            strays,
            starts=starts,
            after_status=status,
            left_out=self._left_out,
        )

    def _cut_rows(self, lines: Array) -> dict[int, str]:
        """A capture or a restart may cut the first or last row of a recording. Any other damaged row is a fault."""
        restarts = set(np.searchsorted(lines, self._messages).tolist())  # each as the number of rows above it
        has_text = bool(self._layout.text_columns)  # as an ordinary table has
        last = len(lines) if self._ends_in_mid_line or not has_text else None
        for number, line in self._misfits.items():
            place, cells = int(np.searchsorted(lines, number)), split_cells(line, self._layout.separator)
            is_tail = place == 0 and is_number(cells[-1]) != (self.width - 1 in self._codes)
            if not (place in restarts or (len(cells) < self.width and (is_tail or place == last))):
                raise self._misfit_error(number)
        cut = dict(self._misfits)
        last_cells = self._strays.get(self.width - 1, {})
        ends = {int(np.searchsorted(lines, number)) + 1: cell for number, cell in last_cells.items()}
        if all(place in restarts or (place == last and cell in ("", "-", "+")) for place, cell in ends.items()):
            cut |= last_cells
        # A capture that begins at a separator leaves the only empty cell of the first or the last column.
        if len(lines) and self._layout.names is None and {int(lines[0]): ""} in (self._strays.get(0), last_cells):
            cut[int(lines[0])] = self._layout.separator
        return cut

    def _misfit_error(self, number: int) -> MlptoolError:
        count = len(split_cells(self._misfits[number], self._layout.separator))
        return MlptoolError(
            f"{self._path}, row {number}, column {min(count, self.width) + 1}: the row is "
            f"{'short' if count < self.width else 'long'}, with {count} cells where the others have {self.width}; "
            "correct it or delete it"
        )

    def _likely_regular(self, block: list[str]) -> Iterator[list[bool]]:
        """Masks of the lines to give numpy: all that hold something, and then only those of plain numbers."""
        padding = self._layout.separator + " \t"  # all that a spreadsheet's empty row holds
        yield [bool(line.strip(padding)) for line in block]
        yield list(map(bool, map(re.compile(rf" *{self._regular}[{re.escape(padding)}]*").fullmatch, block)))

    def _parse_quickly(self, block: list[str]) -> tuple[Array, Array] | None:
        """The rows, and the place of each in the block."""
        if not block:
            return None
        layout = self._layout
        converters: dict[int | str, Any] = {column: codes.__getitem__ for column, codes in self._codes.items()}
        if layout.decimal == ",":
            text = "\n".join(block)
            if "." in text or layout.separator == ",":
                return None
            block = text.replace(",", ".").split("\n")
            converters = {column: partial(_with_commas, codes) for column, codes in self._codes.items()}
        if layout.separator != " " and block[0].endswith(layout.separator):
            block = [line.removesuffix(layout.separator) for line in block]
        if self._codes and ' "' in block[0] and layout.separator != " ":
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

    def _parse_line(self, line: str, number: int) -> list[float] | None:
        separator, cells = self._layout.separator, split_cells(line, self._layout.separator)
        if not cells:
            return None
        if line.startswith("# ") or self._is_header(cells) or self._is_message(cells, line):
            self._messages.append(number)
            self._status += [] if self._is_header(cells) or is_blank(line) else [number]
            self._left_out.add(number, line, is_message=True)
            return None
        if len(cells) > self.width or (
            len(cells) < self.width and (separator == " " or line.count(separator) < self.width - 1)
        ):
            self._misfits[number] = line
            if len(self._misfits) > 2 * (len(self._messages) + 1):  # more than there are ends of recordings
                raise self._misfit_error(number if self._messages else min(self._misfits))
            return None
        cells += [""] * (self.width - len(cells))
        return [self._value(cell, column, number) for column, cell in enumerate(cells)]

    def _is_header(self, cells: list[str]) -> bool:
        """A logger repeats its header when it restarts, perhaps with another name over the label."""
        names = self._layout.names
        columns = (column for column in range(min(self.width, len(cells))) if column not in self._codes)
        return names is not None and len(cells) > self.width / 2 and all(cells[c] == names[c] for c in columns)

    def _is_message(self, cells: list[str], line: str) -> bool:
        """Text that is not even a damaged row: too few of its cells could stand where they do."""
        could_be_cells = [
            is_number(cell) or is_missing(cell) or cell in _UNPRINTABLE or cell in self._codes.get(column, ())
            for column, cell in enumerate(cells)
        ]
        if line.lstrip(' +-"')[:1].isdigit() and len(_NUMBERS.findall(line)) >= self.width - len(self._codes):
            return False  # a row with the wrong separator
        if len(cells) == self.width:
            return not any(could_be_cells)
        return not could_be_cells[0] and 2 * sum(could_be_cells) <= len(cells)

    def _value(self, cell: str, column: int, line: int) -> float:
        if column in self._codes:
            return self._codes[column][cell]
        value = parse_number(cell, self._layout.decimal)
        if value is None:
            self._strays[column][line] = cell
        return np.nan if value is None else value


def _with_commas(codes: dict[str, int], cell: str) -> int:
    return codes[cell.replace(".", ",")]
