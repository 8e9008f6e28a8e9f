"""Any kind of file that holds tables."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from mlptool_trainer.data import edge_impulse
from mlptool_trainer.data.logs.shapes import NUMBER, shape_of
from mlptool_trainer.data.tables.parsing import read_table
from mlptool_trainer.data.tables.table import Table
from mlptool_trainer.data.tables.workbooks import WORKBOOK_SUFFIXES, read_workbook
from mlptool_trainer.data.text import read_text
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.sample_format import as_rate

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".log")
RATE_SUFFIX = ".rate"  # of the file beside a recording in which `record` notes the rate that it measured
_LONGEST_NOTES = 20_000  # bytes
_FEWEST_READINGS = 3


def is_table(path: Path) -> bool:
    if path.suffix.lower() in TEXT_SUFFIXES + WORKBOOK_SUFFIXES:
        return not _is_notes(path)
    return edge_impulse.is_recording(path) and not edge_impulse.is_microphone(path)


def read_tables(
    path: Path, label: str, encoding: str | None, decimal: str | None, has_label: bool = True
) -> tuple[list[tuple[Table, str]], tuple[str, ...]]:
    """Each with the class that it is named after, which is `label` but for several sheets of a workbook; and notes."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        sheets, notes = read_workbook(path, decimal)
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
