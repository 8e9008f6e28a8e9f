"""The mean and the maximum over time of the last time-delay layer's outputs."""

from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.features.stage import Stage
from mlptool_trainer.features.stages.average import SHARE_BITS

LEFT_OUT = -1


@dataclass(frozen=True, eq=False)
class PoolingStage(Stage):
    """mean = (the sum over the positions) * share >> SHARE_BITS, rounded to the nearest.

    The share is rounded down, so the results stay within the inputs' range, and the next layer need not clamp them."""

    kind = "pooling"

    positions: int
    width: int
    mean_at: int  # the place of the means among the outputs, or LEFT_OUT
    max_at: int
    share: int
    low: int  # of the inputs and the outputs; the range includes zero
    high: int

    def __post_init__(self) -> None:
        if not 0 < self.share == (1 << SHARE_BITS) // self.positions or not self.low <= 0 <= self.high:
            raise ValueError("the share is not that of one position, or the range lacks zero")

    @classmethod
    def over(cls, positions: int, width: int, names: tuple[str, ...], limits: tuple[int, int]) -> "PoolingStage":
        mean_at, max_at = (names.index(name) * width if name in names else LEFT_OUT for name in ("mean", "max"))
        share = (1 << SHARE_BITS) // positions
        return cls(positions, width, mean_at, max_at, share, min(limits[0], 0), max(limits[1], 0))

    @property
    def inputs(self) -> int:
        return self.positions * self.width

    @property
    def outputs(self) -> int:
        return max(self.mean_at, self.max_at) + self.width

    @property
    def safe_range(self) -> tuple[int, int]:
        return self.low, self.high

    @property
    def output_range(self) -> tuple[int, int]:
        return self.low, self.high

    @property
    def operations(self) -> int:
        return (self.positions + 1) * self.outputs

    @property
    def branching(self) -> int:
        return 0 if self.max_at == LEFT_OUT else self.inputs

    def run(self, values: Array) -> Array:
        values = values.reshape(len(values), self.positions, self.width)
        means = values.sum(axis=1, dtype=np.int32) * self.share + (1 << SHARE_BITS - 1) >> SHARE_BITS
        results = {self.mean_at: means, self.max_at: values.max(axis=1)}
        return np.hstack([results[at] for at in range(0, self.outputs, self.width)]).astype(np.int16)
