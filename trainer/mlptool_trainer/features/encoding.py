"""How raw readings become the integers that a board takes. mlp_float.h and mlp_floats.py follow it step by step."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array


@dataclass(frozen=True, eq=False)
class Encoding:
    """code = round((raw - centre) * gain), kept within [low, high]."""

    dtype: np.dtype[Any]
    low: int
    high: int
    centre: Array  # float32, as on the board; one for each input, or one for each channel of a window
    gain: Array

    @classmethod
    def unchanged(cls, inputs: int, low: int, high: int, dtype: str = "<i2") -> "Encoding":
        """For whole numbers that pass as they are."""
        return cls(np.dtype(dtype), low, high, np.zeros(inputs, np.float32), np.ones(inputs, np.float32))

    @classmethod
    def in_steps(cls, inputs: int, low: int, high: int, step: float) -> "Encoding":
        """For numbers that come as multiples of `step`."""
        return replace(cls.unchanged(inputs, low, high), gain=np.full(inputs, 1 / step, np.float32))

    @property
    def is_raw(self) -> bool:
        return not self.centre.any() and bool((self.gain == 1).all())

    @property
    def clamps(self) -> bool:
        """Whether the input type holds values that the forward pass must clamp."""
        limits = np.iinfo(self.dtype)
        return (self.low, self.high) != (limits.min, limits.max)

    def per_channel(self, channels: int) -> "Encoding":
        """The same with one centre and gain for each channel, if every reading of a window has the same ones."""
        centres, gains = self.centre.reshape(-1, channels), self.gain.reshape(-1, channels)
        alike = (centres == centres[0]).all() and (gains == gains[0]).all()
        return replace(self, centre=centres[0], gain=gains[0]) if alike else self

    def encode(self, raw: Array) -> Array:
        if self.is_raw and raw.dtype == self.dtype:
            return np.asarray(np.clip(raw, self.low, self.high))
        halves = np.clip(self._doubled(raw), 2 * self.low, 2 * self.high).astype(np.int32)
        return np.asarray((halves + (halves > 0)) >> 1, self.dtype)

    def saturates(self, raw: Array) -> Array:
        """For each sample, whether a reading lies beyond the codes."""
        doubled = self._doubled(raw)
        return np.asarray(((doubled <= 2 * self.low - 1) | (doubled >= 2 * self.high + 1)).any(axis=-1))

    def _doubled(self, raw: Array) -> Array:
        """A board holds a reading as a float32, and so does every step here.

        Doubling leaves no addition of a half, which a compiler could fuse with the product."""
        with np.errstate(over="ignore"):
            readings = raw.astype(np.float32).reshape(-1, len(self.gain))
            return np.asarray((readings - self.centre) * (2 * self.gain)).reshape(raw.shape)
