"""Any kind of file that holds tables."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from mlptool_trainer.data import edge_impulse, limits
from mlptool_trainer.data.logs.shapes import NUMBER, shape_of
from mlptool_trainer.data.tables.parsing import parse_table, read_table
from mlptool_trainer.data.tables.table import Table
from mlptool_trainer.data.text import read_text
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.sample_format import as_rate
from mlptool_trainer.wording import listed

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".log")
RATE_SUFFIX = ".rate"  # of the file beside a recording in which `record` notes the rate that it measured
_LONGEST_NOTES = 20_000  # bytes
_FEWEST_READINGS = 3
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")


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
    return [(replace(read_table(path, encoding, decimal, has_label), rate=_noted_rate(path)), label)], ()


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
    return [(parse_table(places[name], text, decimal), name) for name, text in figures.items()], notes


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
