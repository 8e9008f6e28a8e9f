"""What a log holds besides its readings: control characters, messages, and lines that were cut or garbled."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from mlptool_trainer.wording import counted, quoted

BLANK = r"[^\S\n]*(?:[-=*#_]{3,}[^\S\n]*)?"  # an empty line, or a rule across the screen
_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")  # with colour codes
_MONITOR_STAMP = re.compile(r"^\d\d:\d\d:\d\d\.\d{3} -?> ?", re.MULTILINE)  # of the Arduino and PlatformIO monitors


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
