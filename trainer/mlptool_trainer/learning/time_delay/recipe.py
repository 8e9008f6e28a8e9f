"""What training must know about a time-delay network for one kind of signal."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.features.composition import FeatureStage, SlidingStage
from mlptool_trainer.features.encoding import Encoding
from mlptool_trainer.features.front_end import FrontEnd
from mlptool_trainer.features.stages.standardise import DEVIATION, GAIN_BITS, StandardiseStage
from mlptool_trainer.learning.settings import TIME_DELAY

EXAMPLES = 512  # varied windows, by which the features are standardised

Shape = tuple[int, int]  # of a layer: the positions that it reads, and its stride
# Gives so many varied windows of unscaled features, and for each the row of a sample that has its label.
Draw = Callable[[int, np.random.Generator], tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class Recipe:
    front_end: FrontEnd
    draw: Draw
    shapes: tuple[Shape, ...]
    widths: tuple[int, ...]
    pooling: tuple[str, ...]
    batch_size: int
    steps: int
    smoothing: float = 0.0

    @property
    def standardise(self) -> StandardiseStage:
        finish = self.front_end.stage.finish
        assert isinstance(finish, SlidingStage) and isinstance(finish.per_frame, StandardiseStage)
        return finish.per_frame

    @property
    def period(self) -> int:
        """The readings from one position of the last layer to the next."""
        return frames_of_front_end(self.front_end).hop * math.prod(stride for _, stride in self.shapes)

    def scaled(self, features: Array) -> Array:
        """As the front end scales them, in deviations."""
        stage = self.standardise
        features = (features - stage.centres.astype(np.float32)) * (stage.gains / np.float32(DEVIATION << GAIN_BITS))
        low, high = (end / DEVIATION for end in stage.output_range)
        return np.asarray(np.clip(features, low, high, out=features))


def sliding_front_end(data: Dataset, encoding: Encoding, frames: SlidingStage, draw: Draw, words: str) -> FrontEnd:
    """Each position's features are standardised alike."""
    examples = draw(EXAMPLES, np.random.default_rng(0))[0].reshape(-1, frames.per_frame.outputs)
    finish = SlidingStage(StandardiseStage.fitted(examples), frames.frames, examples.shape[1], hop=1)
    low, high = (ends.astype(np.float64) for ends in (data.readings.min(axis=(0, 1)), data.readings.max(axis=(0, 1))))
    return FrontEnd(encoding, FeatureStage((frames,), finish), low, high, TIME_DELAY, f"time-delay layers on {words}")


def frames_of_front_end(front_end: FrontEnd) -> SlidingStage:
    (frames,) = front_end.stage.branches
    assert isinstance(frames, SlidingStage)
    return frames


def within(shapes: tuple[Shape, ...], positions: int) -> tuple[Shape, ...]:
    """The layers, made as much shorter as a window of so many positions needs."""
    result = []
    for span, stride in shapes:
        span = min(span, positions)
        stride = stride if positions - span >= stride else 1
        positions = (positions - span) // stride + 1
        result.append((span, stride))
    return tuple(result)


def reach_of(shapes: tuple[Shape, ...]) -> int:
    """The receptive field: the positions on which one result of the last layer depends."""
    reach = 1
    for span, stride in reversed(shapes):
        reach = (reach - 1) * stride + span
    return reach


def interpolated(values: Array, places: Array, low: Array, high: Array) -> Array:
    """The rows of `values` at places between them. Each row of `places` stays from its `low` to its `high`."""
    places = np.clip(places, low[:, None], high[:, None])
    before = places.astype(np.intp)
    result, parts = values.take(before, axis=0), (places - before).astype(np.float32)
    result += (values.take(before + (parts > 0), axis=0) - result) * parts[..., None]
    return np.asarray(result)


class Lottery:
    """Draws numbers, each as often as its weight says."""

    def __init__(self, weights: Array) -> None:
        self._sums = np.cumsum(weights)

    def __call__(self, count: int, random: np.random.Generator) -> Array:
        return self._sums.searchsorted(random.uniform(0, self._sums[-1], count), "right")
