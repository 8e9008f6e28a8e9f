"""The integer network, and the forward pass that every board must match bit for bit."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlptool_export.encoding import Encoding
from mlptool_export.formats import NumberFormat
from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model import Model


@dataclass(frozen=True, eq=False)
class FixedLayer:
    weights: Array  # int16, inputs x outputs
    bias: Array  # int32; it includes the half that turns the shifts' flooring into rounding
    input_range: tuple[int, int]  # the proof that no sum overflows rests on it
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

    @property
    def inputs(self) -> int:
        return int(self.weights.shape[0])

    @property
    def outputs(self) -> int:
        return int(self.weights.shape[1])

    @property
    def output_range(self) -> tuple[int, int]:
        return (self.low, self.high) if self.table is None else (int(self.table.min()), int(self.table.max()))

    @cached_property
    def _float_weights(self) -> Array:
        return self.weights.astype(np.float64)

    def run(self, values: Array) -> Array:
        # Whole numbers below 2 ** 53 are exact in float64, whose matrix product is far faster than an integer one.
        sums = (values.astype(np.float64) @ self._float_weights).astype(np.int32) + self.bias
        return self.activate(np.clip(self.rescale(sums), self.low, self.high))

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


@dataclass(frozen=True, eq=False, repr=False)
class FixedModel:
    model: Model
    format: NumberFormat
    encoding: Encoding
    layers: tuple[FixedLayer, ...]
    score_scale: Array  # scores * score_scale + score_offset are the float model's outputs
    score_offset: Array

    def __repr__(self) -> str:
        return f"<FixedModel {'-'.join(map(str, self.model.sizes))} {self.format.name}>"

    @property
    def input_dtype(self) -> np.dtype[Any]:
        return self.encoding.dtype

    def encode(self, x: ArrayLike) -> Array:
        """Raw features as the board takes them. Values beyond the input type saturate."""
        return self.encoding.encode(self.model.features(x))

    def run(self, inputs: ArrayLike) -> Array:
        """The int16 scores for encoded samples."""
        samples = self._checked(inputs)
        rows = samples.reshape(-1, self.layers[0].inputs)
        scores = np.empty((len(rows), self.layers[-1].outputs), np.int16)
        for block in row_blocks(len(rows), max(self.model.sizes)):
            scores[block] = self.trace(rows[block])[-1]
        return scores.reshape(*samples.shape[:-1], scores.shape[1])

    def trace(self, rows: Array) -> list[Array]:
        """Every layer's outputs."""
        values = [np.clip(rows, *self.layers[0].input_range)]
        for layer in self.layers:
            values.append(layer.run(values[-1]))
        return values[1:]

    def decode(self, scores: ArrayLike) -> Array:
        """Floats that compare with `model.outputs(x)`."""
        return np.asarray(np.asarray(scores) * self.score_scale + self.score_offset)

    @property
    def parameter_bytes(self) -> int:
        """Weights at their width, biases and per-output scales."""
        return sum(
            -(-layer.weights.size * self.format.bits // 8) + layer.outputs * (4 if layer.gains is None else 6)
            for layer in self.layers
        )

    @cached_property
    def fingerprint(self) -> int:
        """A 32-bit hash of everything that decides the scores."""
        checksum = zlib.crc32(f"{self.format.name} {self.input_dtype.name}".encode())
        for layer in self.layers:
            rules = [*layer.weights.shape, *layer.input_range, layer.gain_shift, layer.shift, layer.low, layer.high]
            for numbers in (rules, layer.fraction_bits, layer.weights, layer.bias, layer.gains, layer.table):
                if numbers is not None:
                    checksum = zlib.crc32(np.asarray(numbers, "<i4").tobytes(), checksum)
        return checksum

    def _checked(self, inputs: ArrayLike) -> Array:
        values = self.model.features(inputs)
        if values.dtype == self.input_dtype:
            return values
        limits = np.iinfo(self.input_dtype)
        if values.dtype.kind == "f" or (values.size and not limits.min <= values.min() <= values.max() <= limits.max):
            raise MlptoolError(f"run takes {self.input_dtype.name} inputs: pass raw features through encode first")
        return values.astype(self.input_dtype)
