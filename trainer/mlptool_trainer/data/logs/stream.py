"""A log as it arrives from a port: bytes in, readings out, by the rule that files are read with."""

import re
from collections import deque

from mlptool_trainer.data.logs.left_out import LeftOut, without_controls
from mlptool_trainer.data.logs.log import Log, find_log
from mlptool_trainer.data.logs.readings import LONGEST_STRAY_RUN, ReadingPicker, Readings, changed_shape
from mlptool_trainer.data.logs.shapes import LONGEST_LINE

ENOUGH_READINGS = 10  # to be sure of a shape; a boot message repeats one less often
LINES_TO_TELL = 400
_LINE_END = re.compile(rb"\r*\n|\r(?=[^\r\n])")


class LogStream:
    """It holds back the lines that are no readings so far, since they may turn out to be.

    As in a file, the shape that most lines have is that of the readings. So if a sketch first prints a calibration,
    `log` is replaced once the lines after it outnumber it."""

    def __init__(self, source: object, decimal: str | None = None) -> None:
        self.log: Log | None = None
        self.count = 0  # readings of that log
        self.left_out = LeftOut()
        self._first_line = self.last_line = ""
        self._source, self._decimal = source, decimal
        self._picker: ReadingPicker | None = None
        self._waiting: deque[str] = deque(maxlen=LINES_TO_TELL)  # since the last reading
        self._lines, self._picked_from = 0, 0  # how many have come, and how many before the picker's first
        self._unfinished = b""

    def feed(self, data: bytes) -> Readings | None:
        *ended, self._unfinished = _LINE_END.split(self._unfinished + data)
        self._unfinished = self._unfinished[:LONGEST_LINE]
        lines = [without_controls(line.decode(errors="replace")) for line in ended]
        self.last_line = next((line for line in reversed(lines) if line.strip()), self.last_line)
        self._first_line = self._first_line or next(filter(None, map(str.strip, lines)), "")
        self._lines += len(lines)
        if self._picker is None:
            return self._settle([*self._waiting, *lines], ENOUGH_READINGS) if lines else None
        readings = self._pick(lines)
        if readings or not lines or len(self._waiting) < ENOUGH_READINGS:
            return readings
        if self.count < LINES_TO_TELL and (other := self.settle(max(self.count + 1, ENOUGH_READINGS))):
            return other
        if len(self._waiting) == LINES_TO_TELL:
            self._refuse_other_readings()
        return readings

    def settle(self, fewest: int) -> Readings | None:
        """Takes the shape of the waiting lines for the log's, if that many readings have it."""
        return self._settle(list(self._waiting), fewest)

    def finish(self) -> Readings | None:
        """What is still held back. A line without its end is cut."""
        if self._unfinished.strip() and not self._unfinished.endswith(b"\r"):
            self.left_out.damaged += 1
        readings = self.feed(b"\n") if self._unfinished.endswith(b"\r") else None
        self._unfinished = b""
        if not readings and not (readings := self.settle(max(self.count + 1, 2))):
            self._refuse_other_readings()
        return readings

    def _settle(self, lines: list[str], fewest: int) -> Readings | None:
        log = find_log(self._source, lines[-LINES_TO_TELL:], self._decimal) if lines else None
        self._waiting.clear()
        if log is None or log.readings < fewest:
            self._waiting += lines
            return None
        self._picked_from = self._lines - len(lines)
        self.left_out.messages, self.left_out.damaged = self._picked_from, 0  # all before these lines
        self.left_out.first = (1, self._first_line) if self._picked_from else None
        self.log, self.count, self._picker = log, 0, log.picker(self._source, self.left_out)
        self._picker.refuses_changes = False
        return self._pick(lines)

    def _pick(self, lines: list[str]) -> Readings:
        assert self._picker and self.log
        readings = self._picker.pick(lines)
        if readings:
            self.count += len(readings)
            self._waiting.clear()
            later = self._lines - self._picked_from - (int(readings.lines[-1]) + len(self.log.shape.lines) - 1)
            lines = lines[len(lines) - later :]
        self._waiting += lines
        return readings

    def _refuse_other_readings(self) -> None:
        other = find_log(self._source, list(self._waiting), self._decimal) if self._waiting else None
        if other and other.readings > LONGEST_STRAY_RUN:
            raise changed_shape(self._source, self._lines, self.last_line)
