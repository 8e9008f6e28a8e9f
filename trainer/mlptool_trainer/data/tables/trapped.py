"""Whether reading a file as cells between separators would lose its numbers in cells of text."""

import re
from collections import Counter

from mlptool_trainer.data.labels import MOST_LIKELY_CLASSES
from mlptool_trainer.data.logs.shapes import NUMBER, shape_of

_MOST = 0.8
_MOST_LOOKED_AT = 50  # columns of text
_MARKS_OF_A_READING = re.compile(r"[:=;()\[\]{}]|\d\.\d")


def traps_numbers(text_columns: dict[int, list[str]], has_header: bool) -> bool:
    """One column such as `class 1` or `50 ct` is a label. Two are readings with their names or units."""
    columns = list(text_columns.values())[:_MOST_LOOKED_AT]
    shaped = [cells for cells in columns if _share_a_shape(cells, has_header)]
    constants = [word for cells in columns for word, n in Counter(cells).most_common(1) if n >= _MOST * len(cells)]
    has_colons = any(
        sum(cell.rstrip("+-").endswith((":", "=")) for cell in cells) >= _MOST * len(cells) for cells in columns
    )
    has_names = has_colons or (len(constants) > 1 and not has_header)  # as in x,1,y,2
    return has_names or len(shaped) > 1 or any(not _could_be_labels(cells) for cells in shaped)


def _share_a_shape(cells: list[str], has_header: bool) -> bool:
    """Under a header, P001 is an id. Without one, X512 is a reading."""
    found = (shape_of(cell, digits_in_names=has_header or bool(re.search(r"\D0\d", cell))) for cell in cells)
    shapes = Counter(re.sub(r" \w+$", "", shape) for shape in found)  # a last word may be a state, such as HIGH
    shape, count = shapes.most_common(1)[0]
    return NUMBER in shape and count >= _MOST * len(cells)


def _could_be_labels(cells: list[str]) -> bool:
    are_few = len(set(cells)) <= min(MOST_LIKELY_CLASSES, max(len(cells) // 2, 2))
    return are_few and not any(map(_MARKS_OF_A_READING.search, cells))
