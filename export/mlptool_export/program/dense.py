"""A dense layer in integers, and the proof that its sums cannot overflow. See docs/internals/arithmetic.md."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mlptool_trainer.arrays import Array
from mlptool_trainer.features.stage import INT16_RANGE, Stage

INT16_MAX = 32767
SUM_LIMIT = 2**30 - 1  # needs no 64-bit sums, and stays a small integer in MicroPython
SHORT_SUM_LIMIT = 2**23 - 1  # three bytes, which some cores add faster than four


@dataclass(frozen=True, eq=False)
class DenseStage(Stage):
    kind = "dense"

    weights: Array  # int16, inputs x outputs
    bias: Array  # int32; it includes the half that turns the shifts' flooring into rounding
    weight_bits: int
    input_low: int  # no sum overflows for inputs from here to `input_high`
    input_high: int
    gains: Array | None  # int16: a scale per output, applied as (sum >> gain_shift) * gain
    gain_shift: int
    shift: int
    low: int
    high: int
    table: Array | None  # int16; its middle entry belongs to zero
    fraction_bits: int  # neighbouring entries are 2 ** fraction_bits apart
    sum_steps: Array  # what one unit of each sum is worth in the float model
    step: float  # and one unit of an output
    activation: str
    zero_share: float  # of its inputs
    saturates_low: bool = False  # whether `low` cuts off values that the float model would give
    saturates_high: bool = False
    byte_inputs: bool = False  # uint8, or else int16
    clamps_inputs: bool = False  # its inputs may lie outside its input range, and then count as the nearer end
    # Measured in training. They change no score, only the speed of the C.
    zero_shares: Array | None = None  # for each input: how often it is zero, and how often its pair is all zero
    input_order: Array | None = None  # which makes pairs of the inputs that are often zero together

    @property
    def inputs(self) -> int:
        return len(self.weights)

    @property
    def outputs(self) -> int:
        return len(self.bias)

    @property
    def input_range(self) -> tuple[int, int]:
        return self.input_low, self.input_high

    @property
    def takes_bytes(self) -> bool:
        return self.byte_inputs

    @property
    def safe_range(self) -> tuple[int, int]:
        return INT16_RANGE if self.clamps_inputs else self.input_range

    @property
    def output_range(self) -> tuple[int, int]:
        return (self.low, self.high) if self.table is None else (int(self.table.min()), int(self.table.max()))

    @property
    def measured_zeros(self) -> Array | None:
        """`zero_shares`, scaled to the mean `zero_share`, since an encoding with an offset leaves fewer zeros."""
        if self.zero_shares is None or not self.zero_shares.any():
            return None
        return np.asarray(np.minimum(self.zero_shares * self.zero_share / self.zero_shares[:, 0].mean(), 1))

    @property
    def has_pairs_in_order(self) -> bool:
        return self.input_order is None or bool((np.diff(self.input_order) == 1).all())

    @property
    def saturating_bits(self) -> int:
        """Not 0 if the outputs' bounds are those of a saturating instruction: so many bits, beside any sign."""
        bits = self.high.bit_length()
        return bits if self.high == (1 << bits) - 1 and self.low in (0, -self.high - 1) else 0

    @property
    def operations(self) -> int:
        return self.weights.size

    @property
    def parameter_bytes(self) -> int:
        """Weights at their width, biases and per-output scales."""
        gains = 0 if self.gains is None else self.gains.nbytes
        return -(-self.weights.size * self.weight_bits // 8) + 4 * self.outputs + gains

    def run(self, values: Array) -> Array:
        return self.activate(np.clip(self._levels(values), self.low, self.high))

    def saturates(self, values: Array) -> Array:
        levels = self._levels(values)
        below, above = (levels < self.low).any(axis=1), (levels > self.high).any(axis=1)
        return np.asarray(below & self.saturates_low | above & self.saturates_high)

    def rescale(self, sums: Array) -> Array:
        if self.gains is not None:
            sums = (sums >> self.gain_shift) * self.gains
        return sums >> self.shift

    def activate(self, levels: Array) -> Array:
        if self.table is None:
            return levels
        table = self.table.astype(np.int32)
        index = (levels >> self.fraction_bits) + len(table) // 2
        fraction = levels & ((1 << self.fraction_bits) - 1)
        return np.asarray(table[index] + (np.diff(table)[index] * fraction >> self.fraction_bits))

    def _levels(self, values: Array) -> Array:
        if self.clamps_inputs:
            values = np.clip(values, self.input_low, self.input_high)
        # Whole numbers below 2 ** 53 are exact in float64, whose matrix product is far faster than an integer one.
        return self.rescale((values.astype(np.float64) @ self._float_weights).astype(np.int32) + self.bias)

    @cached_property
    def _float_weights(self) -> Array:
        return self.weights.astype(np.float64)


def sum_bounds(weights: Array, bias: Array, low: ArrayLike, high: ArrayLike) -> tuple[Array, Array]:
    """Each neuron's lowest and highest sum for inputs in [low, high]; exact for whole numbers below 2 ** 53."""
    lows, highs = (np.broadcast_to(np.asarray(end, np.float64), len(weights)) for end in (low, high))
    above, below = np.maximum(weights, 0).astype(np.float64), np.minimum(weights, 0).astype(np.float64)
    return bias + lows @ above + highs @ below, bias + highs @ above + lows @ below


def largest_sums(weights: Array, bias: Array, input_range: tuple[int, int]) -> Array:
    """Zero counts as an input, so this also bounds every partial sum, in any order."""
    lowest, highest = sum_bounds(weights, bias, min(input_range[0], 0), max(input_range[1], 0))
    return np.asarray(np.maximum(-lowest, highest))


def largest_sum(layer: DenseStage) -> int:
    return int(largest_sums(layer.weights, layer.bias, layer.input_range).max())
