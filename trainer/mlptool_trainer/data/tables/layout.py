"""Finding how a text table is laid out: its separator, header, decimal mark and columns of text."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from mlptool_trainer.data import limits
from mlptool_trainer.data.labels import MOST_LIKELY_CLASSES
from mlptool_trainer.data.logs.log import Log
from mlptool_trainer.data.logs.shapes import NUMBER, shape_of
from mlptool_trainer.data.tables.cells import LABEL_NAMES, is_missing, is_number, name_key, parse_number
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import quoted

SEPARATORS = ("\t", ";", "|", ",", " ")
_HEAD_LINES = 100
_SAMPLE_CHARACTERS = 20_000
_MOST = 0.8
_MESSAGE = re.compile(r"[ :=]\d")  # as in "clock 160, div 2" and "len:1184"
_UNIT = re.compile(r"|-|[(\[].*[)\]]|units?|%|°.*|[kmcµu]?(g|m|s|v|t|pa|hz)([/²³^].*)?|dps|deg.*|rad.*", re.IGNORECASE)
_MOST_LOOKED_AT = 50  # columns of text
_MARKS_OF_A_READING = re.compile(r"[:=;()\[\]{}]|\d\.\d")


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    width: int
    names: tuple[str, ...] | None
    first_line: int  # of data, from 0
    text_columns: tuple[int, ...]
    skipped: tuple[tuple[int, str], ...]  # the lines above the data that are no header, each with its number
    has_numbers_in_text: bool  # cells of text hold numbers, as in a serial log
    fits_most_lines: bool  # of those with digits; if not, it may only be that of some boot messages

    def is_better_than(self, log: Log, lines: list[str]) -> bool:
        """Whichever explains clearly more lines wins; or else the log, if the table has numbers in its text."""
        cut_up = (split_cells(line, self.separator) for line in lines)
        rows = sum(len(row) == self.width and _has_number(row) for row in cut_up)
        log_lines = log.readings * len(log.shape.lines)
        if rows < _MOST * log_lines or log_lines < _MOST * (rows - 1):
            return rows > log_lines
        has_own_header = self.names is not None and all(self.names) and not log.names
        return not self.has_numbers_in_text or (has_own_header and len(log.shape.fields) != self.width)


def split_cells(line: str, separator: str) -> list[str]:
    """Without padding, and without the empty cells at the end. A line that holds no data has none."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    if '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    else:
        cells = line.split() if separator == " " else line.split(separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_layout(path: Path, lines: list[str], decimal: str | None) -> Layout | None:
    """`lines` are the start of the file, then stretches from further on. None if no column holds numbers."""
    sample = _sample(path, lines)
    separator, width = _best_separator(sample)
    limits.check(path, width - 1, limits.FEATURES, "features")
    full = [row for line in sample if len(row := split_cells(line, separator)) == width]
    numeric = [column for column in range(width) if _holds_numbers([row[column] for row in full])]
    if not numeric:
        return None

    names, first_line, skipped = _find_header(path, lines, separator, width, numeric)
    decimal = decimal or _find_decimal(path, [row[column] for row in full for column in numeric])
    texts = {column: [row[column] for row in full] for column in sorted(set(range(width)) - set(numeric))}
    in_text = _has_numbers_in_text(texts, has_header=names is not None)
    fits = len(full) >= _MOST * sum(bool(re.search(r"\d", line)) for line in sample)
    width = max(width, len(names or ()))
    return Layout(separator, decimal, width, names, first_line, tuple(texts), skipped, in_text, fits)


def _sample(path: Path, lines: list[str]) -> list[str]:
    spread = [line for line in lines[:: max(len(lines) // 199, 1)] if line.strip()]
    spread = spread if len(spread) > 20 else [line for line in lines if line.strip()][:200]
    if not spread:
        raise MlptoolError(f"{path}: the file is empty")
    wanted = max(_SAMPLE_CHARACTERS * len(spread) // sum(map(len, spread)), 5)
    return spread[::-1][:: max(len(spread) // wanted, 1)]  # from the end, so that a tie goes to the data


def _best_separator(sample: list[str]) -> tuple[str, int]:
    """The right one parts most lines alike, into several columns, and leaves the largest share of cells as numbers.

    Also the number of those columns."""
    full_rows, widths, text = {}, {}, "".join(sample)
    for separator in [each for each in SEPARATORS if each in text or each == SEPARATORS[0]]:
        rows = [row for line in sample if _has_number(row := split_cells(line, separator))]
        counts = Counter(map(len, rows))
        widths[separator] = max(counts, key=lambda width: (counts[width], width), default=0)
        full_rows[separator] = [row for row in rows if len(row) == widths[separator]]
    most = max(map(len, full_rows.values()))

    def fitness(separator: str) -> tuple[bool, bool, float]:
        rows = full_rows[separator]
        cells, has_columns = [cell for row in rows for cell in row[:50]], bool(rows) and len(rows[0]) > 1
        share = sum(is_number(cell) and not cell.endswith(",") for cell in cells) / max(len(cells), 1)
        if separator in "\t;|" and has_columns and not any(cell.endswith(",") for cell in cells):
            share = 1.0  # these never stand inside a number, as commas and spaces may
        if separator == " " and '"' not in text and any("," in cell[:-1] and not is_number(cell) for cell in cells):
            share = 0.0  # the spaces are those of a text, as in `1 Mar 2024,0.5`
        return 2 * len(rows) > most, has_columns, share

    best = max(full_rows, key=fitness)
    return best, widths[best]


def _has_number(row: list[str]) -> bool:
    return any(map(is_number, row if len(row) <= 50 else row[:50] + row[-1:]))


def _holds_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_number, filled)) >= len(filled)


def _find_header(
    path: Path, lines: list[str], separator: str, width: int, numeric: list[int]
) -> tuple[tuple[str, ...] | None, int, tuple[tuple[int, str], ...]]:
    above: list[tuple[int, list[str]]] = []
    start = len(lines)
    for number, line in enumerate(lines):
        row = split_cells(line, separator)
        headed = any(len(earlier) >= width for _, earlier in above)
        is_data = _is_data(row, width, numeric) and (headed or not _is_header_of_numbers(row, lines))
        if is_data or len(above) > _HEAD_LINES:
            start = number
            break
        if row:
            above.append((number, row))

    shortest = width - (width > 2)  # R writes no name over its row names
    candidates = [
        (number, row)
        for number, row in above
        if len(row) >= shortest and (separator != " " or len(row) <= width + (row[0] == "#"))
    ]
    # Only the last line of text is surely no boot message. Further up, a header must fit the rows exactly.
    last = next((number for number, row in reversed(above) if not _is_units(row) and not _has_gaps(row)), None)
    candidates = [
        (number, row)
        for number, row in candidates
        if (number == last) + (len(row) == width) + (not any(map(_MESSAGE.search, row))) >= 2
    ]
    candidates = [item for item in candidates if len(item[1]) >= width] or candidates
    named = [item for item in candidates if not _is_units(item[1])]
    header_line, header = named[-1] if named else candidates[0] if candidates else (-1, [])
    # A damaged first row is data too, and is reported as such.
    damaged = [n for n, row in above if n > header_line and (all(map(is_number, row)) or (header and _has_gaps(row)))]
    start = min([start, *damaged])
    skipped = tuple((number, lines[number]) for number, _ in above if number < start and number != header_line)
    if not header:
        return None, start, skipped
    header = header[1:] if header[0] == "#" and len(header) > width else [re.sub(r"^#\s+", "", header[0]), *header[1:]]
    if len(header) < width:
        row_names = split_cells(lines[start], separator)[:1] == ["1"] and lines[start].startswith('"')
        header = ["", *header] if row_names else [*header, ""]
    if len(header) > width and all(_most_cells(line, separator) < len(header) for line in lines[start:]):
        raise MlptoolError(f"{path}: the header has {len(header)} names, and every row has {width} cells")
    return tuple(header), start, skipped


def _most_cells(line: str, separator: str) -> int:
    """With the empty ones at the end."""
    return len(line.split()) if separator == " " else line.count(separator) + 1


def _is_header_of_numbers(row: list[str], lines: list[str]) -> bool:
    """pandas numbers unnamed columns, and a spectrum's are named by wavelength."""
    if len(row) >= 4 and row == [str(column) for column in range(len(row))]:
        return True
    return any(name_key(cell) in LABEL_NAMES and sum(cell in line for line in lines) == 1 for cell in (row[0], row[-1]))


def _is_data(row: list[str], width: int, numeric: list[int]) -> bool:
    numbers = sum(is_number(row[column]) for column in numeric if column < len(row))
    return 2 * numbers >= len(numeric) and (len(row) > 2 or len(row) >= width)


def _has_gaps(row: list[str]) -> bool:
    return any(map(is_number, row)) or all(cell and is_missing(cell) for cell in row[1:-1] or row[:1])


def _is_units(row: list[str]) -> bool:
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in row) > len(row) or 2 * len(set(row)) <= len(row)


def _find_decimal(path: Path, cells: list[str]) -> str:
    """The mark with which more cells are numbers. It asks if only cells such as 1,234 have a comma."""
    if not any("," in cell or cell.count(".") > 1 for cell in cells):
        return "."
    with_point, with_comma = ({cell for cell in cells if parse_number(cell, mark) is not None} for mark in ".,")
    if with_point == with_comma and (doubtful := next((c for c in cells if "," in c and c in with_point), None)):
        raise MlptoolError(
            f"{path}: {quoted(doubtful)} could be a fraction or thousands; give --decimal comma or point"
        )
    return "," if len(with_comma) > len(with_point) else "."


def _has_numbers_in_text(text_columns: dict[int, list[str]], has_header: bool) -> bool:
    """A column of a few words such as `class 1` or `50 ct` is a label, and no reading with its name or unit."""
    columns = list(text_columns.values())[:_MOST_LOOKED_AT]
    shaped = [cells for cells in columns if _share_a_shape(cells, has_header)]
    constants = [word for cells in columns for word, n in Counter(cells).most_common(1) if n >= _MOST * len(cells)]
    has_colons = any(
        sum(cell.rstrip("+-").endswith((":", "=")) for cell in cells) >= _MOST * len(cells) for cells in columns
    )
    has_names = has_colons or (len(constants) > 1 and not has_header)  # as in x,1,y,2
    return has_names or any(not _could_be_labels(cells) for cells in shaped)


def _share_a_shape(cells: list[str], has_header: bool) -> bool:
    """Under a header, P001 is an id and `Jan 1 2000` a date. Without one, X512 is a reading."""
    found = (shape_of(cell, digits_in_names=has_header or bool(re.search(r"\D0\d", cell))) for cell in cells)
    shapes = Counter(re.sub(r" \w+$", "", shape) for shape in found)  # a last word may be a state, such as HIGH
    shape, count = shapes.most_common(1)[0]
    return (shape.count(NUMBER) == 1 if has_header else NUMBER in shape) and count >= _MOST * len(cells)


def _could_be_labels(cells: list[str]) -> bool:
    are_few = len(set(cells)) <= min(MOST_LIKELY_CLASSES, max(len(cells) // 2, 2))
    return are_few and not any(map(_MARKS_OF_A_READING.search, cells))
