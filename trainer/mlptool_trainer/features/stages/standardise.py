"""Scales each feature to zero mean and one standard deviation, so that a network trains and quantizes well."""

from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.features.stage import Stage

DEVIATION = 128  # what a feature's standard deviation becomes
HIGHEST = 2047  # sixteen deviations
GAIN_BITS = 8  # of a gain's fraction
HIGHEST_GAIN = 8191  # times a difference of two int16, it stays within 30 bits


@dataclass(frozen=True, eq=False)
class StandardiseStage(Stage):
    """output = clamp((input - centre) * gain >> GAIN_BITS)"""

    kind = "standardise"

    count: int
    centres: Array
    gains: Array

    def __post_init__(self) -> None:
        if not self.centres.shape == self.gains.shape == (self.count,) or np.abs(self.gains).max() > HIGHEST_GAIN:
            raise ValueError("a gain or a centre is missing or too large")

    @classmethod
    def fitted(cls, features: Array) -> "StandardiseStage":
        """A feature that never changed in training gets no gain, and so stays zero."""
        deviations = features.std(axis=0)
        gains = np.clip(np.rint((DEVIATION << GAIN_BITS) / np.maximum(deviations, 1)), 1, HIGHEST_GAIN) * (
            deviations > 0
        )
        return cls(features.shape[1], np.rint(features.mean(axis=0)).astype(np.int16), gains.astype(np.int16))

    @property
    def inputs(self) -> int:
        return self.count

    @property
    def outputs(self) -> int:
        return self.count

    @property
    def output_range(self) -> tuple[int, int]:
        return -HIGHEST - 1, HIGHEST

    @property
    def operations(self) -> int:
        return 3 * self.count

    @property
    def branching(self) -> int:
        return self.count

    def run(self, values: Array) -> Array:
        scaled = (values.astype(np.int32) - self.centres) * self.gains >> GAIN_BITS
        return np.asarray(np.clip(scaled, *self.output_range), np.int16)
