"""A network learns from a front end's features as from any table, and the front end is then put before it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.front_end import FrontEnd
from mlptool_trainer.features.stages.standardise import StandardiseStage
from mlptool_trainer.learning.axes import sensor_axes, turned
from mlptool_trainer.learning.front_ends.candidates import KINDS
from mlptool_trainer.learning.settings import Settings
from mlptool_trainer.model.float_model import Model

WANTED_ROWS, TURNED_COPIES = 4000, (2, 8)  # of each sample: the fewest and the most


@dataclass(frozen=True, eq=False)
class Featured:
    """Samples as a network gets them. Without a front end, that is as they are."""

    samples: Dataset
    front_end: FrontEnd | None
    table: Dataset  # the samples' features, followed by those of their variations

    @classmethod
    def new(cls, samples: Dataset, front_end: FrontEnd | None, settings: Settings) -> "Featured":
        """For a new model, whose front end is standardised on the variations too."""
        if front_end is None:
            return cls(samples, None, _raw_table(samples, settings))
        versions = _unfinished_versions(samples, front_end, settings)
        finish = StandardiseStage.fitted(np.vstack(versions))
        front_end = replace(front_end, stage=replace(front_end.stage, finish=finish))
        return cls(samples, front_end, samples.turned_into([*map(finish.run, versions)]))

    @classmethod
    def resumed(cls, samples: Dataset, front_end: FrontEnd | None, settings: Settings) -> "Featured":
        """The front end computes what it did before. Only its record of the readings' range grows."""
        if front_end is None:
            return cls(samples, None, _raw_table(samples, settings))
        versions = _unfinished_versions(samples, front_end, settings)
        readings = samples.x.reshape(-1, front_end.channels)
        low, high = np.minimum(front_end.low, readings.min(axis=0)), np.maximum(front_end.high, readings.max(axis=0))
        table = samples.turned_into([*map(front_end.stage.finish.run, versions)])
        return cls(samples, replace(front_end, low=low, high=high), table)

    def table_of(self, rows: Array) -> Dataset:
        """For these samples alone, with their variations."""
        return self.table.take(np.isin(self.table.made_from[1], rows) if self.table.made_from else rows)

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        if self.front_end is None:
            return dict(given)
        # The features have one size already. With one scale, weights that were trained for Q7 or Q4 stay on their grid.
        defaults: dict[str, Any] = {"shared_scale": True}
        for name in self.front_end.names:
            defaults |= KINDS[name].defaults
        return {**defaults, **given, "features": self.front_end.names}

    def model_with(self, network: Model) -> Model:
        """The whole model, which takes raw samples."""
        if self.front_end is None:
            return network
        return replace(network, front_end=self.front_end, sample_format=self.samples.sample_format)


def _raw_table(data: Dataset, settings: Settings) -> Dataset:
    copies = [*_turned_copies(data, settings, np.random.default_rng(settings.seed))]
    if not copies:
        return data
    if not (data.x % 1).any():  # the model must go on taking whole numbers
        copies = [*map(np.rint, copies)]
    return replace(data.turned_into([data.x, *copies]), sample_format=data.sample_format)


def _turned_copies(data: Dataset, settings: Settings, random: np.random.Generator) -> Iterator[Array]:
    axes = sensor_axes(data) if settings.turn else []
    for _ in range(int(np.clip(WANTED_ROWS // len(data.x), *TURNED_COPIES)) if axes else 0):
        yield turned(data.readings, axes, settings.turn or 0.0, random).reshape(data.x.shape)


def _unfinished_versions(data: Dataset, front_end: FrontEnd, settings: Settings) -> list[Array]:
    """What the branches give, side by side. A branch with fewer versions than another repeats them."""
    if data.x.shape[1] != front_end.stage.inputs:
        raise MlptoolError(f"the model takes {front_end.stage.inputs} features, but the data has {data.x.shape[1]}")
    random = np.random.default_rng(settings.seed)
    kinds, branches = [KINDS[name] for name in front_end.names], front_end.stage.branches
    columns: list[list[Array]] = [[] for _ in branches]
    for x in chain(
        [data.x], _turned_copies(data, settings, random), *(kind.variations(data, random) for kind in kinds)
    ):
        blocks = list(row_blocks(*x.shape))
        inputs = np.vstack([front_end.encoding.encode(x[block]) for block in blocks])
        for kind, branch, column in zip(kinds, branches, columns, strict=True):
            if kind.versions:
                column += kind.versions(branch, inputs, random)
            else:
                column.append(np.vstack([branch.run(inputs[block]) for block in blocks]))
    count = max(map(len, columns))
    return [np.hstack([column[number % len(column)] for column in columns]) for number in range(count)]
