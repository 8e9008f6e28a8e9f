"""The mean of each of a frame's results over all frames of a window."""

from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.features.stage import INT16_RANGE, Stage

SHARE_BITS = 15
MOST_FRAMES = 1024  # a frame's share is then still right to 3%


@dataclass(frozen=True, eq=False)
class AverageStage(Stage):
    """output = (the sum over the frames) * share >> SHARE_BITS, since small cores cannot divide.

    The share is rounded down, so frames * share is at most 2 ** 15, and the product stays within 31 bits."""

    kind = "average"

    frames: int
    width: int  # results of one frame
    share: int

    def __post_init__(self) -> None:
        if not 1 <= self.frames <= MOST_FRAMES or self.share != (1 << SHARE_BITS) // self.frames:
            raise ValueError("the share is not that of one frame")

    @classmethod
    def over(cls, frames: int, width: int) -> "AverageStage":
        return cls(frames, width, (1 << SHARE_BITS) // frames)

    @property
    def inputs(self) -> int:
        return self.frames * self.width

    @property
    def outputs(self) -> int:
        return self.width

    @property
    def output_range(self) -> tuple[int, int]:
        return INT16_RANGE

    @property
    def operations(self) -> int:
        return self.inputs + 2 * self.width

    def run(self, values: Array) -> Array:
        sums = values.reshape(len(values), self.frames, self.width).sum(axis=1, dtype=np.int32)
        return np.asarray(sums * self.share >> SHARE_BITS, np.int16)
