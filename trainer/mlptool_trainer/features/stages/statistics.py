"""A few numbers that sum up each channel of a window. docs/internals/features.md defines and bounds them."""

from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.features.stage import INT16_RANGE, Stage

MOST_READINGS = 1 << 14  # so many differences of two int16 add up to less than 2 ** 30
LEVELS = 3  # mean, minimum and maximum
MOVEMENTS = 6  # peak, trough, deviation, jerk, crossings and rises
PARTNERS = 2  # a channel is compared with so many before it, which gives every pair of three axes
LOG_BITS = 6  # of a logarithm's fraction
SIDES_IN_A_WORD = 32  # of the mean, in C
FEWEST_SLICES = 8  # of an outline, if the window has as many readings; it has fewer than twice as many


@dataclass(frozen=True, eq=False)
class StatisticsStage(Stage):
    """Gives for each channel in turn its levels, if asked for, its movements, its agreements and its outline.

    Only the levels change when a constant is added to a channel."""

    kind = "statistics"

    count: int  # numbers in a window
    channels: int
    readings: int  # that it looks at: all, unless there are more than MOST_READINGS
    stride: int  # numbers from one of those to the next
    levels: int  # LEVELS or 0
    slices: int  # of the outline, which ends with the window; or 0
    slice_bits: int  # a slice has 2 ** slice_bits readings

    def __post_init__(self) -> None:
        if not 1 <= self.channels <= self.count or self.count % self.channels:
            raise ValueError("the window has no whole readings")
        wanted = _fields(self.count // self.channels, self.channels, bool(self.levels), bool(self.slices))
        if tuple(self.constants().values()) != wanted:
            raise ValueError("the statistics do not fit the window")

    @classmethod
    def of(cls, window: int, channels: int, levels: bool = True, outline: bool = False) -> "StatisticsStage":
        return cls(*_fields(window, channels, levels, outline))

    @property
    def inputs(self) -> int:
        return self.count

    @property
    def outputs(self) -> int:
        return self.channels * (self.levels + MOVEMENTS + self.slices) + self.pairs

    @property
    def pairs(self) -> int:
        return sum(min(channel, PARTNERS) for channel in range(self.channels))

    @property
    def output_range(self) -> tuple[int, int]:
        return INT16_RANGE

    @property
    def operations(self) -> int:
        per_channel = self.readings * (3 + bool(self.slices)) + 60 + 5 * self.slices
        return self.channels * per_channel + self.pairs * self.readings // 8

    @property
    def branching(self) -> int:
        mean, logarithms, per_reading = 16, 4 * 5, 5
        per_channel = per_reading * self.readings + mean + logarithms + 2 * self.slices
        return self.channels * per_channel

    @property
    def scratch_words(self) -> int:
        """A bit for each reading of the channels that a later one is compared with."""
        return min(self.channels - 1, PARTNERS) * -(-self.readings // SIDES_IN_A_WORD)

    @property
    def micropython_scratch_words(self) -> int:
        """Where its loops leave their results."""
        return 4

    def run(self, values: Array) -> Array:
        window = values.reshape(len(values), self.count // self.channels, self.channels)[
            :, :: self.stride // self.channels
        ]
        readings = window.transpose(2, 0, 1).astype(np.int32, order="C")  # channel, sample, reading
        means = readings.sum(axis=2, dtype=np.int32) // self.readings
        centred = readings - means[..., None]
        above, columns = centred > 0, []
        for channel, (own, mean, sides) in enumerate(zip(centred, means, above, strict=True)):
            low, high, steps = own.min(axis=1), own.max(axis=1), np.diff(own)
            columns += [mean, mean + low, mean + high][: self.levels]
            columns += map(logarithm, (high, -low, np.maximum(own, 0).sum(axis=1), np.abs(steps).sum(axis=1)))
            columns += [(sides[:, 1:] != sides[:, :-1]).sum(axis=1), (steps > 0).sum(axis=1)]
            columns += [(sides == other).sum(axis=1) for other in above[max(channel - PARTNERS, 0) : channel]]
            columns += list(self._outline(own).T)
        return np.stack(columns, axis=1).astype(np.int16)

    def _outline(self, centred: Array) -> Array:
        length = 1 << self.slice_bits
        slices = centred[:, self.readings - self.slices * length :].reshape(len(centred), self.slices, length)
        return np.asarray(np.clip(slices.sum(axis=2) >> self.slice_bits, *INT16_RANGE))


def logarithm(amounts: Array) -> Array:
    """Of 1 + amount, to base 2, and straight between powers of two: the top bit's place, then the bits after it."""
    values = amounts.astype(np.int64) + 1
    top = np.frexp(values)[1] - 1
    return np.asarray(((top - 1) << LOG_BITS) + (values << LOG_BITS >> top))


def _fields(window: int, channels: int, levels: bool, outline: bool) -> tuple[int, int, int, int, int, int, int]:
    spacing = -(-window // MOST_READINGS)
    readings = -(-window // spacing)
    slice_bits = max((readings // FEWEST_SLICES).bit_length() - 1, 0)
    slices = readings >> slice_bits if outline else 0
    return window * channels, channels, readings, spacing * channels, LEVELS * levels, slices, slice_bits
