"""The designs that `--fit` tries: for each form of the inputs, format and depth, the widest network that fits."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from mlptool.fit.budget import Budget, Demands
from mlptool_trainer.arrays import spread
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.images.pixels import resized
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.learning.front_ends.attaching import Featured
from mlptool_trainer.learning.front_ends.candidates import Candidate
from mlptool_trainer.learning.loop import Watcher
from mlptool_trainer.learning.settings import Settings
from mlptool_trainer.learning.training import train_network
from mlptool_trainer.model.formats import FORMATS

WIDTHS = (2, 4, *range(8, 128, 8), 128)  # multiples of 8 are fastest on a board
NARROWINGS = 2, 4, 8  # the best design is also tried with its widths divided by these
SIDES = (16, 13, 10, 8)
TINY_SIDES = (6, 4)  # only if nothing larger fits
MAX_PIXELS = 1024  # larger images are tried only at smaller sizes
SECOND_LAYER = 0.6, 0.7  # of the first one's width
NARROWEST_PAIRED = 8  # with two hidden layers
AMPLE_WIDTH = 32  # features that leave room for a layer so wide need no cheaper rivals
MOST_FRONT_ENDS = 3
PROBE_SAMPLES = 200  # a design's size and speed are measured after one epoch on this many
MARGIN = 0.02  # of the flash and the time, since training moves both a little

Shape = tuple[int, int] | None


@dataclass(frozen=True)
class Design:
    features: Candidate
    shape: Shape
    hidden: tuple[int, ...]
    number_format: str
    rank: int = 0  # of its features: 0 for the best that fit

    def __str__(self) -> str:
        return f"{'-'.join(map(str, self.hidden))} {self.number_format}"

    def options(self) -> dict[str, Any]:
        return {"hidden": self.hidden, "format": self.number_format}

    def narrower(self) -> Iterator["Design"]:
        for divisor in NARROWINGS:
            yield replace(self, hidden=tuple(_width(width / divisor) for width in self.hidden))


def inputs_for(data: Dataset, options: Mapping[str, Any]) -> Callable[[Design], Featured]:
    """Gives the samples as a design's network gets them, and computes each form of them only once."""

    @cache
    def featured(features: Candidate, shape: Shape) -> Featured:
        samples = data if shape is None else resized(data, shape)
        return Featured.new(samples, features.front_end(samples), Settings(**options))

    return lambda design: featured(design.features, design.shape)


def some_of(data: Dataset, samples: int) -> Dataset:
    """About this many samples, with every class among them."""
    classes = np.zeros(len(data.y)) if data.regression else data.y
    firsts = np.unique(classes, return_index=True)[1]
    return data.take(np.union1d(firsts, spread(len(data.x), samples)))


class Designer:
    def __init__(self, data: Dataset, budget: Budget, options: Mapping[str, Any], resize: bool) -> None:
        """`options` may pin the hidden layers or the format."""
        self.budget, self.options, self.resize = budget, options, resize
        self.probe = some_of(data, PROBE_SAMPLES)
        self.inputs = inputs_for(self.probe, options)
        self.costs: dict[Design, Demands] = {}

    def designs(self, ranked: Sequence[Candidate]) -> list[Design]:
        """With the first features that fit; and while those leave little for the network, with cheaper ones too."""
        found: dict[Candidate, list[Design]] = {}
        for features in ranked:
            if any(features.cost >= other.cost and features.outputs >= other.outputs for other in found):
                continue
            if designs := self._with(features):
                found[features] = [replace(design, rank=len(found)) for design in designs]
                widest = max(width for design in designs for width in (0, *design.hidden))
                if "hidden" in self.options or widest >= AMPLE_WIDTH or len(found) == MOST_FRONT_ENDS:
                    break
        if found:
            return [design for designs in found.values() for design in designs]
        least = min(self.costs.values(), key=lambda cost: (cost.parameter_bytes, cost.milliseconds))
        raise MlptoolError(
            f"nothing fits {self.budget}: the smallest network needs {least.parameter_bytes:,} bytes of parameters, "
            f"{least.flash:,} of flash, {least.ram:,} of RAM and {least.milliseconds:,.2f} ms"
        )

    def _with(self, features: Candidate) -> list[Design]:
        own = self.probe.sample_format.image_shape
        if own is None or not self.resize:
            groups: list[list[Shape]] = [[own]]
        else:
            usual, tiny = ([_scaled(own, side) for side in sides if side < max(own)] for sides in (SIDES, TINY_SIDES))
            groups = [[own, *usual] if own[0] * own[1] <= MAX_PIXELS else usual, tiny]
        formats = [self.options["format"]] if "format" in self.options else list(FORMATS)
        for shapes in groups:
            found = [design for shape in shapes for form in formats for design in self._widest(features, shape, form)]
            if found:
                return list(dict.fromkeys(found))
        return []

    def _widest(self, features: Candidate, shape: Shape, number_format: str) -> Iterator[Design]:
        ladders = [[self.options["hidden"]]] if "hidden" in self.options else _ladders()
        for ladder in ladders:
            designs = [Design(features, shape, hidden, number_format) for hidden in ladder]
            if fitting := bisect_left(designs, True, key=self._too_large):
                yield designs[fitting - 1]

    def _too_large(self, design: Design) -> bool:
        if design not in self.costs:
            options = {**self.options, **design.options(), "epochs": 1, "augment": "none", "validation": 0.0}
            inputs = self.inputs(design)
            network = train_network(some_of(inputs.table, PROBE_SAMPLES), inputs.options(options), None, Watcher())
            self.costs[design] = self.budget.cost(inputs.model_with(network))
        return not self.budget.allows(self.costs[design], MARGIN)


def _ladders() -> list[list[tuple[int, ...]]]:
    """Hidden layers from small to large: one layer, and two."""
    pairs = sorted({(width, _width(share * width)) for width in WIDTHS for share in SECOND_LAYER})
    return [[(), *((width,) for width in WIDTHS)], [pair for pair in pairs if pair[1] >= NARROWEST_PAIRED]]


def _width(wanted: float) -> int:
    return min(WIDTHS, key=lambda width: abs(width - wanted))


def _scaled(shape: tuple[int, int], side: int) -> Shape:
    rows, columns = (max(1, round(length * side / max(shape))) for length in shape)
    return rows, columns
