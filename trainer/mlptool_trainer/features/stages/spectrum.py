"""The logarithm of the power in bands of one frame's spectrum. docs/internals/features.md has its steps and bounds."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.features import fft
from mlptool_trainer.features.stage import Stage

Spacing = Literal["even", "log", "mel"]

FRAMES = (16, 32, 64, 128, 256, 512, 1024)  # the lengths that it takes
LOG_STEPS = 16  # outputs to one doubling of the power
REACH_BITS = 16  # a frame is shifted until its furthest reading from the mean has this many
HANN_TOP = 22672  # 2 ** (15 - 17 / 32): a point's length, and not only its two parts, must fit 16 bits
HANN_BITS = 16
HANN_LOSS = 49  # the outputs that the power loses through HANN_TOP >> HANN_BITS
MEL_KNEE = 700  # hertz; the mel scale is even below it and logarithmic above
TABLE_BYTES_PER_OPERATION = 0.7  # of the window, the sines and the bands
BLOCK_READINGS = 1 << 16  # the desktop works on as many at once as its cache holds


@dataclass(frozen=True, eq=False)
class SpectrumStage(Stage):
    """Gives the first channel's bands, then the second's. The frame's mean does not count, and silence gives 0."""

    kind = "spectrum"

    frame: int
    channels: int
    bands: int
    edges: Array  # the first bin of each band, and the end of the last
    # These follow from the frame. They are fields so that a board gets only the tables of its own frame.
    frame_bits: int
    hann: Array
    places: Array
    twiddles: Array

    def __post_init__(self) -> None:
        if self.frame not in FRAMES or self.channels < 1 or self.bands < 1:
            raise ValueError("a spectrum has no such frame, channels or bands")
        rising = self.edges.shape == (self.bands + 1,) and (self.edges[:-1] < self.edges[1:]).all()
        if not rising or self.edges[0] < 1 or self.edges[-1] > self.frame // 2 + 1:
            raise ValueError("the bands do not fit the frame")
        if not all(np.array_equal(getattr(self, name), table) for name, table in _tables(self.frame).items()):
            raise ValueError("the tables are not those of the frame")

    @classmethod
    def of(cls, frame: int, channels: int, bands: int, spacing: Spacing, rate: int = 8000) -> "SpectrumStage":
        """At most frame / 2 bands. `rate`, in readings per second, matters only for mel."""
        return cls(frame, channels, bands, _edges(frame, bands, spacing, rate), **_tables(frame))

    @property
    def inputs(self) -> int:
        return self.frame * self.channels

    @property
    def outputs(self) -> int:
        return self.bands * self.channels

    @property
    def output_range(self) -> tuple[int, int]:
        return 0, 64 * LOG_STEPS

    @property
    def operations(self) -> int:
        return self.inputs * (self.frame_bits + 2) + 6 * self.outputs

    @property
    def fft_operations(self) -> int:
        return self.operations

    @property
    def bytes_read(self) -> float:
        return TABLE_BYTES_PER_OPERATION * self.operations

    @property
    def branching(self) -> int:
        """A new lowest or highest reading costs as much as two comparisons; finding a top bit takes five."""
        return 2 * self.inputs + 6 * (self.outputs + 2 * self.channels)

    @property
    def scratch_words(self) -> int:
        """One channel's points, which become the powers of its bins."""
        return self.frame // 2 + 1

    @property
    def micropython_scratch_words(self) -> int:
        return 2 * self.scratch_words

    def run(self, values: Array) -> Array:
        readings = values.reshape(len(values), self.frame, self.channels)
        levels = np.empty((len(values), self.outputs), np.int16)
        block = max(BLOCK_READINGS // self.inputs, 1)
        for start in range(0, len(values), block):
            columns = readings[start : start + block].transpose(1, 0, 2).astype(np.int32, order="C")
            levels[start : start + block] = self._levels(columns.reshape(self.frame, -1)).T.reshape(-1, self.outputs)
        return levels

    def _levels(self, readings: Array) -> Array:
        """From (reading, frame) to (band, frame)."""
        centred, shift = self._centred(readings)
        powers = fft.powers(self._first_pass(centred))
        bands = np.add.reduceat(powers[: self.edges[-1]], self.edges[:-1], dtype=np.int32)
        halvings = self.frame_bits - 1  # one in each later pass
        return np.asarray(np.maximum(logarithm(bands + 1) + 2 * LOG_STEPS * (halvings - shift) + HANN_LOSS, 0))

    def _centred(self, readings: Array) -> tuple[Array, Array]:
        """The readings less their mean, shifted up; and that shift. The mean keeps its fraction."""
        total = readings.sum(axis=0, dtype=np.int32)
        mean, remainder = total >> self.frame_bits, total & (self.frame - 1)
        reach = np.maximum(readings.max(axis=0) - mean, mean + 1 - readings.min(axis=0))
        shift = REACH_BITS - _bit_length(reach)
        return (readings - mean) * (1 << shift) - (remainder << shift >> self.frame_bits), shift

    def _first_pass(self, centred: Array) -> Array:
        """The Hann window, and the FFT's first pass, which only adds and subtracts the frame's two halves."""
        rising = self.hann.astype(np.int32)[:, None]
        early, late = centred[: len(rising)] * rising, centred[len(rising) :] * (HANN_TOP - rising)
        points = np.empty((2, len(rising), centred.shape[1]), np.int32)
        for part in (0, 1):
            points[part, self.places] = (early[part::2] + late[part::2]) >> HANN_BITS
            points[part, self.places + 1] = (early[part::2] - late[part::2]) >> HANN_BITS
        return points


def logarithm(power: Array) -> Array:
    """LOG_STEPS * log2(power), to within 0.75: the top bit's place, and a parabola through the next eight bits."""
    top = _bit_length(power) - 1
    fraction = (power << (30 - top) >> 22) & 255
    bulge = (fraction * (256 - fraction) >> 4) * 11 >> 9  # log2(1 + f) is near f + f * (1 - f) * 11 / 32
    return np.asarray(LOG_STEPS * top + ((fraction + bulge + 8) >> 4))


def _bit_length(values: Array) -> Array:
    return np.asarray(np.frexp(values)[1])


@cache
def _tables(frame: int) -> dict[str, Any]:
    """The window's first half is enough, since its second half is HANN_TOP less the first.

    Its weights are even, so that MicroPython can halve them to keep products within 31 bits."""
    hann = 2 * np.rint(HANN_TOP / 2 * np.sin(np.pi * np.arange(frame // 2) / frame) ** 2).astype(np.int16)
    frame_bits = frame.bit_length() - 1
    return {"frame_bits": frame_bits, "hann": hann, "places": fft.places(frame), "twiddles": fft.twiddles(frame)}


def _edges(frame: int, bands: int, spacing: Spacing, rate: int) -> Array:
    """From bin 1 upwards. Bands that would be narrower than a bin get one, and push the next ones up."""
    end = frame // 2 + 1
    knee = MEL_KNEE * frame / rate if spacing == "mel" else 0
    ideal = (np.linspace if spacing == "even" else np.geomspace)(1 + knee, end + knee, bands + 1) - knee
    order = np.arange(bands + 1)
    return np.asarray(np.minimum(np.maximum.accumulate(np.rint(ideal) - order), end - bands) + order, np.int16)
