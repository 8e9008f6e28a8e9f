"""Numbers as spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable

_MISSING = {"", "nan", "-nan", "n/a", "#n/a", "?"}
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.' ]\d{3})+(,\d*)?"),
}
_OTHER_MARK = {".": ",", ",": "."}


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def parse_number(cell: str, decimal: str = ".") -> float | None:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2019", "'")
    cell = cell.strip()
    if cell.startswith(("- ", "+ ")):
        cell = cell[0] + cell[1:].lstrip()
    if _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(f"[{_OTHER_MARK[decimal]}' ]", "", cell)
    if _OTHER_MARK[decimal] in cell or "_" in cell:
        return None
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    return parse_number(cell) is not None or parse_number(cell, ",") is not None


def decimal_votes(cells: Iterable[str]) -> tuple[int, int, str | None]:
    """How many cells need a decimal point, how many a decimal comma, and one like 1,234 that could be either."""
    points = commas = 0
    doubtful = None
    for cell in cells:
        if "." in cell or "," in cell:
            with_point, with_comma = parse_number(cell) is not None, parse_number(cell, ",") is not None
            points += with_point and not with_comma
            commas += with_comma and not with_point
            if with_point and with_comma and "," in cell:
                doubtful = doubtful or cell
    return points, commas, doubtful


def name_key(name: str) -> str:
    """Column names match whatever their case, and whatever stands between their words."""
    return re.sub(r"(?<=\w)[-_\s]+(?=\w)", "", unicodedata.normalize("NFKC", name).strip()).casefold()
