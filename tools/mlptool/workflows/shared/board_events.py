"""Letting a board listen to a stream, and comparing its events with the host's."""

from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from mlptool.link import protocol
from mlptool.link.connection import Link
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.program.lessons import Lessons
from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.data.windows import sliding_windows

STREAM_NUMBERS = 10_000  # about five seconds on the line
FEWEST_WINDOWS = 4  # long ones are cut no further, since an event needs a few


@dataclass(frozen=True)
class EventCheck:
    readings: int
    on_host: int  # events
    on_board: int
    same: bool  # in their labels and their times, and by the same rule
    longest_microseconds: int  # of one call of `model_listen`
    block: int  # the readings of one call


def check_events(link: Link, fixed: FixedModel, inputs: Array, lessons: Lessons | None) -> EventCheck | None:
    """On some of these encoded samples, one after another. None if the board's firmware does not listen."""
    stream, detector = fixed.stream, fixed.detector
    assert stream and detector
    readings = _alternating(fixed, inputs, detector.rule.background).reshape(-1, stream.channels)
    if (reply := link.listen(readings.ravel(), stream.block_numbers)) is None:
        return None
    windows = sliding_windows(readings, stream.window, stream.step)
    events = detector.detect(lessons.run(windows) if lessons else fixed.run_stream(readings))
    block = stream.block_numbers // stream.channels
    blocks = ((-(-(stream.window + answer * stream.step) // block), label) for answer, label in events)
    places = [(min(count * stream.block_numbers, readings.size), label) for count, label in blocks]
    same = [reply.best, *reply.scores] == [len(events), protocol.events_checksum(detector.fingerprint, places)]
    return EventCheck(len(readings), len(events), reply.best, same, reply.microseconds, block)


def _alternating(fixed: FixedModel, inputs: Array, background: tuple[int, ...]) -> Array:
    """Samples of the background and of events take turns, as far as there are both."""
    count = max(STREAM_NUMBERS // fixed.sample_length, FEWEST_WINDOWS)
    is_quiet = np.isin(fixed.run(inputs).argmax(axis=1), background)
    kinds = (rows[spread(len(rows), count)] for rows in map(np.flatnonzero, (is_quiet, ~is_quiet)) if len(rows))
    return inputs[[row for row in chain(*zip_longest(*kinds)) if row is not None][:count]]
