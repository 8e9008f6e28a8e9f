"""A drawing as places at even distances along the pen's path, and the direction from each to the next."""

from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.features.stage import INT16_RANGE, Stage

REACH = 1023  # the most that a scaled point lies from the drawing's middle
SCALE_BITS = 18
SHARE_BITS = 10  # of the way along a line
DIRECTION_BITS = 8  # a straight step has the length 2 ** 8
MOST_POINTS, MOST_PLACES = 256, 64


@dataclass(frozen=True, eq=False)
class StrokesStage(Stage):
    """Takes x, y, x, y, ... Gives the places in the same way, and then the directions.

    Repeated points add no length, so they change nothing. docs/internals/features.md shows that nothing overflows."""

    kind = "strokes"

    points: int
    places: int

    def __post_init__(self) -> None:
        if not (2 <= self.points <= MOST_POINTS and 2 <= self.places <= MOST_PLACES):
            raise ValueError("there are too few or too many points or places")

    @property
    def inputs(self) -> int:
        return 2 * self.points

    @property
    def outputs(self) -> int:
        return 4 * self.places - 2

    @property
    def output_range(self) -> tuple[int, int]:
        return INT16_RANGE

    @property
    def operations(self) -> int:
        return 24 * self.points + 64 * self.places

    @property
    def scratch_words(self) -> int:
        """The middle and the scale of each axis."""
        return 4

    @property
    def branching(self) -> int:
        return 16 * self.points + 64 * (self.places + 3)

    def run(self, values: Array) -> Array:
        path = _scaled(values.reshape(len(values), self.points, 2).astype(np.int64))
        moves, gaps = np.diff(path, axis=1), self.places - 1
        lengths = _lengths(moves)
        total = lengths.sum(axis=1, keepdims=True)
        # Distances count 1 / gaps, so that place k lies at exactly k * total.
        goals, ends = total * np.arange(self.places), np.cumsum(lengths * gaps, axis=1)
        line = np.arange(len(values))[:, None], (ends[:, None, :] < goals[:, :, None]).sum(axis=2)
        spans = lengths[line] * gaps
        shares = (goals - ends[line] + spans << SHARE_BITS) // np.maximum(spans, 1)
        places = path[line] + (moves[line] * shares[..., None] >> SHARE_BITS)
        gains = (gaps << DIRECTION_BITS + SHARE_BITS) // (total + gaps)  # a dot has no total
        directions = np.diff(places, axis=1) * gains[..., None] >> SHARE_BITS
        return np.hstack([places, directions]).reshape(len(values), self.outputs).astype(np.int16)


def _scaled(points: Array) -> Array:
    """About the middle of the box around them. A narrow side is stretched up to twofold, so that styles differ less."""
    low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
    sides = high - low
    scales = (2 * REACH << SCALE_BITS) // np.maximum(sides + sides.max(axis=2, keepdims=True), 1)
    return np.asarray((2 * points - low - high) * scales >> SCALE_BITS)


def _lengths(moves: Array) -> Array:
    """Within 3% of the hypotenuse, without a root."""
    longer, shorter = np.abs(moves).max(axis=-1), np.abs(moves).min(axis=-1)
    return np.asarray(np.maximum(longer, longer - (longer >> 3) + (shorter >> 1)))
