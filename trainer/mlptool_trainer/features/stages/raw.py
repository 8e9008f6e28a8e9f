"""The readings themselves, for when they stand beside other features."""

from dataclasses import dataclass

from mlptool_trainer.arrays import Array
from mlptool_trainer.features.stage import INT16_RANGE, Stage


@dataclass(frozen=True, eq=False)
class RawStage(Stage):
    kind = "raw"

    count: int

    @property
    def inputs(self) -> int:
        return self.count

    @property
    def outputs(self) -> int:
        return self.count

    @property
    def output_range(self) -> tuple[int, int]:
        return INT16_RANGE

    @property
    def operations(self) -> int:
        return self.count

    def run(self, values: Array) -> Array:
        return values
