"""Picking the readings out of a log's lines, from a file or a port, and counting what is left out."""

import re
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.logs.shapes import (
    MOST_LINES,
    NUMBER,
    TIME,
    WORD,
    LineShape,
    channel_names,
    find_shape,
    shape_of,
)
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.wording import counted, quoted

BLANK = r"[^\S\n]*(?:[-=*#_]{3,}[^\S\n]*)?"  # an empty line, or a rule across the screen
_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")  # with colour codes
_MONITOR_STAMP = re.compile(r"^\d\d:\d\d:\d\d\.\d{3} -?> ?", re.MULTILINE)  # of the Arduino and PlatformIO monitors

_MOST_STATUS = 0.25  # lines of another shape for each reading; more are the readings of another sensor
# Two whole numbers, or one with a decimal comma.
_PAIR = re.compile(r"(?<![\w,(\[])(?<!,[-+])[-+]?\d+,([-+]?\d+)(?![\dx]|,[-+]?\d)")
_LONGEST_MESSAGE = 20  # more lines of one other shape, with no reading between them, are readings too
_WORDS = re.compile(r"[^\W\d]{3,}")
_NO_NUMBERS = {"nan", "inf", "ovf"}  # what Serial.print has for a value that it cannot print


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)


def is_blank(line: str) -> bool:
    return re.fullmatch(BLANK, line) is not None


def without_monitor_stamps(text: str) -> str:
    """They tell when the computer got a line, which is too uneven to serve as a clock."""
    return _MONITOR_STAMP.sub("", text) if _MONITOR_STAMP.search(text, 0, 1000) else text


@dataclass
class LeftOut:
    """A count of it all, for one note."""

    messages: int = 0
    damaged: int = 0
    first: tuple[int, str] | None = field(default=None, repr=False)  # a line's number, and its text

    @property
    def lines(self) -> int:
        return self.messages + self.damaged

    def add(self, number: int, line: str, is_message: bool) -> None:
        self.messages += is_message
        self.damaged += not is_message
        if self.first is None or number < self.first[0]:
            self.first = number, line.strip()

    def notes(self, source: object) -> tuple[str, ...]:
        return left_out_notes({source: self})


def left_out_notes(by_source: Mapping[object, LeftOut]) -> tuple[str, ...]:
    """One note for all the files, if anything was left out of them."""
    touched = {source: each for source, each in by_source.items() if each.lines}
    if not touched:
        return ()
    counts = {
        "text line": sum(each.messages for each in touched.values()),
        "cut or garbled line": sum(each.damaged for each in touched.values()),
    }
    amounts = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    source, first = next(((s, each.first) for s, each in touched.items() if each.first), (next(iter(touched)), None))
    example = f"such as {quoted(first[1])} in {source}, line {first[0]:,}" if first else f"as in {source}"
    return (f"Left out {amounts}, {example}.",)


@dataclass(frozen=True)
class Log:
    shape: LineShape
    names: tuple[str, ...] | None
    readings: int  # in the sample
    has_blank_between: bool  # some sketches print an empty line or a rule after every reading


def find_log(source: object, lines: Sequence[str], decimal: str | None) -> Log | None:
    """None if no line holds a number."""
    shape, text = find_shape(lines, decimal or "."), "\n".join(lines)
    readings = shape and list(re.finditer(rf"^{shape.pattern}$(?P<blank>\n{BLANK}$)?", text, re.MULTILINE))
    if not shape or not readings:
        return None
    if not decimal and _has_decimal_commas(source, shape, [reading[0] for reading in readings]):
        return find_log(source, lines, ",")
    among = text[readings[0].start() : readings[-1].end()]
    others = Counter(map(shape_of, re.sub(rf"(?m)^{shape.pattern}$", "", among).splitlines()))
    if any(NUMBER in other and count > max(len(readings) * _MOST_STATUS, 3) for other, count in others.items()):
        raise MlptoolError(
            f"{source}: lines such as {quoted(readings[0][0].strip())} are mixed with others in no fixed order; "
            "print all the sensors in each reading"
        )
    blanks = sum(reading["blank"] is not None for reading in readings)
    names = channel_names(shape, text[: readings[0].start()].splitlines())
    return Log(shape, names, len(readings), has_blank_between=blanks > max(len(readings) / 2, 1))


def _has_decimal_commas(source: object, shape: LineShape, readings: list[str]) -> bool:
    """A point, or a sign after the comma, rules them out, and a zero as in 1,05 proves them. Otherwise it asks."""
    text = "\n".join(readings)
    seconds = _PAIR.findall(text)
    is_bare_pair = shape.text.strip(",;") == f"{NUMBER},{NUMBER}"
    if not seconds or is_bare_pair or re.search(r"\d\.\d", text) or any(second[0] in "-+" for second in seconds):
        return False
    if any(len(second) > 1 and second[0] == "0" for second in seconds):
        return True
    raise MlptoolError(
        f"{source}: the commas in {quoted(readings[0].strip())} could be decimal marks; give --decimal comma or point"
    )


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

    def __init__(self, source: object, log: Log, left_out: LeftOut, first_line: int = 1, is_live: bool = False) -> None:
        self.change: MlptoolError | None = None  # since the last reading, the lines have had another shape
        self._is_live = is_live  # then the caller decides whether that is a fault
        self._source, self._shape, self._left_out, self._line = source, log.shape, left_out, first_line
        self._usual_blanks = int(log.has_blank_between)
        self._reading_or_line = re.compile(rf"^(?:{log.shape.pattern}|(.*))$", re.MULTILINE)
        self._own_words = _NO_NUMBERS | set(_WORDS.findall(log.shape.text))
        self._unfinished: list[str] = []  # may be the first lines of a reading
        self._blanks, self._messages = 0, 0  # since the last reading
        self._other_shapes = deque[str](maxlen=MOST_LINES * _LONGEST_MESSAGE + 1)  # likewise
        self._start_up: set[str] | None = None  # a calibration before the first reading may come again at a restart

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
                if self._start_up is None:
                    self._start_up = {shape for shape, n in Counter(self._other_shapes).items() if n > _LONGEST_MESSAGE}
                self._blanks, self._messages, self.change = 0, 0, None
                self._other_shapes.clear()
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
        self._other_shapes.append(shape := shape_of(line, self._shape.decimal))
        is_new = NUMBER in shape and self._start_up is not None and shape not in self._start_up
        if is_new and not self.change and self._other_shapes.count(shape) > _LONGEST_MESSAGE:
            self.change = MlptoolError(
                f"{self._source}, line {number:,}: here the readings look different from the others, "
                f"as in {quoted(line.strip())}; keep each kind in a file of its own"
            )
            if not self._is_live:
                raise self.change

    def _columns(self, cells: Array) -> list[Array]:
        columns, group = [], 0
        for kind in self._shape.fields:
            if kind == TIME:
                columns.append(cells[:, group : group + 3].astype(np.float64) @ (3600, 60, 1))  # as seconds
            elif kind == WORD:
                columns.append(cells[:, group])
            else:
                columns.append(_numbers(cells[:, group]))
            group += 3 if kind == TIME else 1
        return columns


def _numbers(cells: Array) -> Array:
    try:
        return cells.astype(np.float64)
    except ValueError:  # decimal commas, padded signs or hexadecimal, which numpy does not read
        texts = (cell.replace(",", ".").replace(" ", "") for cell in cells)
        return np.array([float.fromhex(text) if "x" in text else float(text) for text in texts])
