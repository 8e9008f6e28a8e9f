"""Picking the readings out of a log's lines, once their shape is known. Files and live ports both come here."""

import re
from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.logs.left_out import LeftOut, is_blank
from mlptool_trainer.data.logs.shapes import NUMBER, TIME, WORD, LineShape, shape_of
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import quoted

LONGEST_STRAY_RUN = 20  # more lines of one other shape in a row are readings too, and not a message
_SECONDS_IN = (3600, 60, 1)
_WORDS = re.compile(r"[^\W\d]{3,}")
_NO_NUMBERS = {"nan", "inf", "ovf"}  # what Serial.print has for a value that it cannot print


@dataclass(frozen=True)
class Readings:
    columns: list[Array]  # of floats, or of words
    lines: Array  # on which each reading begins, from 1
    follows_break: Array  # a blank line or a restart came just before, so a new recording begins
    follows_status: Array  # a single line of text did

    def __len__(self) -> int:
        return len(self.lines)


class ReadingPicker:
    """Takes a log's lines a block at a time, and keeps nothing of them but counts."""

    def __init__(self, source: object, shape: LineShape, left_out: LeftOut, has_blank_between: bool) -> None:
        self._source, self._shape, self._left_out = source, shape, left_out
        self.refuses_changes = True  # of the shape; a stream looks after those itself
        self._usual_blanks = int(has_blank_between)
        self._reading_or_line = re.compile(rf"^(?:{shape.pattern}|(.*))$", re.MULTILINE)
        self._own_words = _NO_NUMBERS | set(_WORDS.findall(shape.text))
        self._unfinished: list[str] = []  # may be the first lines of a reading
        self._line = 1
        self._blanks, self._messages = 0, 0  # since the last reading
        self._stray_shape, self._stray_run = "", 0
        self._has_begun, self._opening_shape = False, ""  # what comes before the readings may come again at a restart

    def pick(self, lines: list[str], is_last: bool = False) -> Readings:
        """The lines hold no control characters."""
        lines, height = [*self._unfinished, *lines], len(self._shape.lines)
        found = self._reading_or_line.findall("\n".join(lines)) if lines else []
        self._unfinished = []
        while not is_last and found and not found[-1][0] and len(self._unfinished) < height - 1:
            self._unfinished.insert(0, found.pop()[-1])
        cells = np.array(found, object).reshape(len(found), self._reading_or_line.groups)
        is_reading = cells[:, 0] != ""
        starts = self._line + np.concatenate([[0], np.cumsum(np.where(is_reading, height, 1))])
        self._line = int(starts[-1])
        follows_break, follows_status = self._breaks(cells[:, -1], is_reading, starts)[:, is_reading]
        return Readings(self._columns(cells[is_reading]), starts[:-1][is_reading], follows_break, follows_status)

    def _breaks(self, others: Array, is_reading: Array, starts: Array) -> Array:
        """Several lines of text in a row are a restart. One alone is a status line, and the readings go on."""
        follows = np.zeros((2, len(is_reading)), bool)
        for place in np.flatnonzero(~is_reading | np.append(True, ~is_reading[:-1])[: len(is_reading)]).tolist():
            if is_reading[place]:
                is_parted = self._blanks > self._usual_blanks * (1 + self._messages)
                follows[:, place] = is_parted or self._messages > 1, self._messages == 1
                self._blanks, self._messages, self._stray_run, self._has_begun = 0, 0, 0, True
            elif not is_blank(others[place]):
                self._leave_out(int(starts[place]), others[place])
            else:
                self._blanks += 1
        return follows

    def _leave_out(self, number: int, line: str) -> None:
        """A message has words of its own. Any other line is a reading that got damaged, and ends no recording."""
        is_message = any(not any(word in own for own in self._own_words) for word in _WORDS.findall(line))
        self._left_out.add(number, line, is_message or not re.search(r"\d", line))
        self._messages += is_message
        shape = shape_of(line, self._shape.decimal) if self._stray_run else None
        self._stray_run = self._stray_run + 1 if shape in (None, self._stray_shape) or self._stray_run == 1 else 1
        self._stray_shape = shape or ""
        if self._stray_run <= LONGEST_STRAY_RUN or NUMBER not in self._stray_shape or not self.refuses_changes:
            return
        if not self._has_begun:
            self._opening_shape = self._stray_shape
        if self._stray_shape != self._opening_shape:
            raise changed_shape(self._source, number, line)

    def _columns(self, cells: Array) -> list[Array]:
        columns, group = [], 0
        for kind in self._shape.fields:
            if kind == TIME:
                columns.append(cells[:, group : group + 3].astype(np.float64) @ _SECONDS_IN)
            elif kind == WORD:
                columns.append(cells[:, group])
            else:
                columns.append(_numbers(cells[:, group]))
            group += 3 if kind == TIME else 1
        return columns


def changed_shape(source: object, number: int, line: str) -> MlptoolError:
    return MlptoolError(
        f"{source}, line {number:,}: here the readings look different from the others, "
        f"as in {quoted(line.strip())}; keep each kind in a file of its own"
    )


def _numbers(cells: Array) -> Array:
    try:
        return cells.astype(np.float64)
    except ValueError:  # decimal commas, padded signs or hexadecimal, which numpy does not read
        texts = (cell.replace(",", ".").replace(" ", "") for cell in cells)
        return np.array([float.fromhex(text) if "x" in text else float(text) for text in texts])
