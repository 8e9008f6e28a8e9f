"""A signal in time, as every reader of sensor logs and of sound delivers it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from mlptool_trainer.arrays import Array


class LabelledSpan(NamedTuple):
    """The readings from `start` up to `stop` have this label."""

    start: int
    stop: int
    label: Any


@dataclass(frozen=True, eq=False)
class Recording:
    """Readings that follow each other without a break."""

    path: Path
    readings: Array  # readings x channels
    rate: float | None  # readings per second
    spans: tuple[LabelledSpan, ...]  # in order, perhaps with gaps; a regression has one, without a label
    number: int = 0  # recordings that share it are held out together, as the pieces of one session are
    rows: Array | None = None  # each reading's row in the file; None for sound
    first: int = 0  # for sound, the readings of the file that come before these
    targets: Array | None = None  # of a regression, a row for each reading
    subject: int | None = None  # a digest of the person or machine

    @property
    def is_sound(self) -> bool:
        return self.rows is None

    @cached_property
    def digest(self) -> int:
        return int.from_bytes(hashlib.sha256(self.readings.tobytes()).digest()[:8], "little")

    def relabelled(self, new_label: Callable[[Any], Any]) -> "Recording":
        return replace(self, spans=tuple(span._replace(label=new_label(span.label)) for span in self.spans))

    def part(self, start: int, stop: int) -> "Recording":
        inside = (span for span in self.spans if span.start < stop and span.stop > start)
        spans = tuple(LabelledSpan(max(s.start, start) - start, min(s.stop, stop) - start, s.label) for s in inside)
        rows, targets = (None if each is None else each[start:stop] for each in (self.rows, self.targets))
        readings = self.readings[start:stop]
        return replace(self, readings=readings, spans=spans, rows=rows, first=self.first + start, targets=targets)
