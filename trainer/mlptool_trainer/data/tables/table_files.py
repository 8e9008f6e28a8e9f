"""From a file to its tables: of a workbook, of cells between separators, or of a log whose lines share a shape."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import edge_impulse, limits
from mlptool_trainer.data.logs.log import (
    LeftOut,
    Log,
    ReadingPicker,
    find_log,
    without_controls,
    without_monitor_stamps,
)
from mlptool_trainer.data.logs.shapes import NUMBER, WORD, shape_of
from mlptool_trainer.data.tables.cell_rows import CellRows
from mlptool_trainer.data.tables.layout import find_layout
from mlptool_trainer.data.tables.table import Table, tidied_words
from mlptool_trainer.data.text import read_text
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.sample_format import as_rate
from mlptool_trainer.wording import listed

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".log")
RATE_SUFFIX = ".rate"  # of the file beside a recording in which `record` notes the rate that it measured
_LONGEST_NOTES = 20_000  # bytes
_FEWEST_READINGS = 3
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

_BLOCK_CHARACTERS = 200_000
_LINE_END = re.compile(r"\r?\n|\r")
_STRETCHES = 5  # of the file, from its start to its end, show what kind it is
_LOG_STRETCH_LINES = 100


def is_table(path: Path) -> bool:
    if path.suffix.lower() in TEXT_SUFFIXES + WORKBOOK_SUFFIXES:
        return not _is_notes(path)
    return edge_impulse.is_recording(path) and not edge_impulse.is_microphone(path)


def read_tables(
    path: Path, label: str, encoding: str | None, decimal: str | None, has_label: bool = True
) -> tuple[list[tuple[Table, str]], tuple[str, ...]]:
    """Each with the class that it is named after, which is `label` but for several sheets of a workbook; and notes."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        sheets, notes = _read_workbook(path, decimal)
        return [(table, name if len(sheets) > 1 else label) for table, name in sheets], notes
    if edge_impulse.is_recording(path):
        return [(edge_impulse.read_recording(path), label)], ()
    return [(read_table(path, encoding, decimal, has_label), label)], ()


def _noted_rate(path: Path) -> float | None:
    if not (note := path.with_suffix(RATE_SUFFIX)).is_file():
        return None
    try:
        return as_rate(read_text(note).text.strip().removesuffix("Hz"))
    except ValueError as error:
        raise MlptoolError(f"{note}: expected a rate, such as 50 Hz; correct it or remove it") from error


def _is_notes(path: Path) -> bool:
    """A short text with more letters than digits, whose lines share no shape."""
    if path.suffix.lower() != ".txt" or path.stat().st_size > _LONGEST_NOTES:
        return False
    text = path.read_bytes().replace(b"\0", b"").decode("ascii", "ignore")  # enough to count digits, in any encoding
    if len(re.findall("[A-Za-z]", text)) <= len(re.findall(r"\d", text)):
        return False
    shapes = Counter(re.sub(r"[A-Za-z]+", "a", shape_of(line)) for line in text.splitlines())
    lines = sum(count for shape, count in shapes.items() if shape)
    most = max((count for shape, count in shapes.items() if NUMBER in shape), default=0)
    return most < _FEWEST_READINGS and (
        most < lines or not most or len(text.split()) > 3 * len(re.findall(r"\d+", text))
    )


def _read_workbook(path: Path, decimal: str | None) -> tuple[list[tuple[Table, str]], tuple[str, ...]]:
    """The sheets that hold rows of numbers, read as if saved as text, each with its name; and a note on the others."""
    sheets = _sheets(path)
    figures = {name: text for name, (text, is_figures) in sheets.items() if is_figures}
    figures = figures or {name: text for name, (text, _) in list(sheets.items())[:1]}  # numbers stored as text
    if not figures:
        raise MlptoolError(f"{path}: the workbook is empty")
    places = {name: path if len(figures) == 1 else path.with_name(f"{path.name} [{name}]") for name in figures}
    others = [name for name in sheets if name not in figures]
    notes = (f"Left out of {path}: the sheets of text, {listed(others, 3)}.",) if others else ()
    return [(_parse_table(places[name], text, decimal), name) for name, text in figures.items()], notes


def _sheets(path: Path) -> dict[str, tuple[str, bool]]:
    import openpyxl  # slow to import, and most data is text

    try:
        with zipfile.ZipFile(path) as archive:
            limits.check(path, sum(part.file_size for part in archive.infolist()), limits.TEXT_BYTES, "bytes, unpacked")
        with warnings.catch_warnings(), path.open("rb") as file:
            warnings.simplefilter("ignore")  # about styles and extensions
            sheets = {}
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # many programs state a wrong size
                    sheets[sheet.title] = _as_text(sheet.iter_rows(values_only=True))
    except (MlptoolError, OSError, MemoryError):
        raise
    except Exception as error:  # openpyxl raises nearly anything on damaged files
        raise MlptoolError(f"{path}: is cut, damaged or has a password; save it again as .xlsx or CSV") from error
    return {name: sheet for name, sheet in sheets.items() if sheet[0].strip()}


def _as_text(rows: Iterable[tuple[object, ...]]) -> tuple[str, bool]:
    """Also whether most rows hold a number."""
    lines: list[list[object]] = []
    for row in rows:
        cells = [" ".join(cell.split()) if isinstance(cell, str) else cell for cell in row]
        while cells and cells[-1] is None:
            cells.pop()
        lines.append([int(cell) if isinstance(cell, bool) else cell for cell in cells])
    filled = [cells for cells in lines if cells]
    width = max(map(len, filled), default=0)
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        cells and cells + [None] * (width - len(cells)) for cells in lines
    )
    with_numbers = sum(any(isinstance(cell, int | float) for cell in cells) for cells in filled)
    return text.getvalue(), 2 * with_numbers >= len(filled) > 0


def read_table(path: Path, encoding: str | None = None, decimal: str | None = None, has_label: bool = True) -> Table:
    """Of a text file. Without `has_label`, no word in the rows is expected to be one."""
    text, notes = read_text(path, encoding)
    return replace(_parse_table(path, text, decimal, has_label), notes=notes, rate=_noted_rate(path))


def _parse_table(path: Path, text: str, decimal: str | None, has_label: bool = True) -> Table:
    text = without_monitor_stamps(text)
    blocks = _blocks(path, text)
    spread = {blocks[index * (len(blocks) - 1) // (_STRETCHES - 1)] for index in range(_STRETCHES)}
    sample = without_controls("\n".join(_with_newlines(text[start:stop]) for start, stop in sorted(spread))).split("\n")
    rows = _reader(path, sample, decimal, has_label, ends_in_mid_line=not text.endswith(("\n", "\r")))
    expected_rows = len(sample) * len(blocks) // len(spread)
    if 2 * expected_rows > min(limits.ROWS, limits.ARRAY_BYTES // (8 * rows.width)):  # worth counting first
        limits.check_samples(path, (text.count("\n") or text.count("\r")) - 1, rows.width - 1, 8)

    filled = 0
    values: Array = np.empty((0, rows.width))
    lines: Array = np.empty(0, np.int32)
    for start, stop in blocks:
        more_values, more_lines = rows.parse(_with_newlines(text[start:stop]), stop == len(text))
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


def _with_newlines(text: str) -> str:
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
        self._picker = ReadingPicker(path, log, self._left_out)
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
