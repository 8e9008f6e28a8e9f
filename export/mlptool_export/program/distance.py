"""How far a sample lies from the training data, in integers. docs/internals/arithmetic.md explains it."""

from dataclasses import dataclass

import numpy as np

from mlptool_export.program.dense import INT16_MAX
from mlptool_trainer.arrays import Array
from mlptool_trainer.features.stage import INT16_RANGE, Stage
from mlptool_trainer.model.clusters import MOST_DEVIATIONS, MOST_INPUTS

DEVIATION = 16  # what one deviation becomes
DEVIATION_LIMIT = MOST_DEVIATIONS * DEVIATION  # squared and summed over MOST_INPUTS, it stays below 2 ** 30
HIGHEST_GAIN = 16_383  # times a difference of two int16, it stays below 2 ** 30
SLOPE_BITS = 10
NORMAL_SCORE = 1024  # of an anomaly model, whose other score is as high at the threshold
NO_SCORES, CLASS_SCORES, ALL_SCORES = 0, 1, 2  # what a network gives; all, if it has learned the class `unknown` too


@dataclass(frozen=True, eq=False)
class DistanceStage(Stage):
    """It reads the network's inputs and the classes' scores, and adds a score that is highest for a far sample.

    Only the clusters of the best class are measured. With no network there is one class, whose score is constant.
    Where the network gives the last score too, the higher of the two stands."""

    kind = "distance"

    count: int  # of the inputs
    classes: int
    network_gives: int  # NO_SCORES, CLASS_SCORES or ALL_SCORES
    clusters: int  # of each class
    avoided: int  # the last so many of them are of counter-examples, and their inside counts as far
    byte_inputs: int
    centres: Array  # classes x clusters x count, flattened
    gains: Array  # a difference from the centre, times this and shifted by `gain_shift`, is in units of DEVIATION
    gain_shift: int
    distance_shift: int
    threshold: int  # of the squared distance, shifted right by `distance_shift`
    farthest: int  # where that distance saturates
    slope: int  # of the added score, with SLOPE_BITS of fraction

    def __post_init__(self) -> None:
        fits = self.centres.shape == self.gains.shape == (self.classes * self.clusters * self.count,)
        if not fits or self.count > MOST_INPUTS or not 0 < self.gains.min() <= self.gains.max() <= HIGHEST_GAIN:
            raise ValueError("a gain or a centre is missing or too large")
        if (
            not 0 < 2 * self.threshold <= self.farthest <= INT16_MAX
            or not 0 < self.slope <= INT16_MAX
            or self.ceiling < 0
        ):
            raise ValueError("the score for distance does not fit 16 bits")

    @property
    def inputs(self) -> int:
        return self.count

    @property
    def outputs(self) -> int:
        return self.classes + 1

    @property
    def network_outputs(self) -> int:
        return self.classes + (self.network_gives == ALL_SCORES)

    @property
    def amended(self) -> int:
        return self.network_outputs if self.network_gives else 0

    @property
    def takes_bytes(self) -> bool:
        return bool(self.byte_inputs)

    @property
    def output_range(self) -> tuple[int, int]:
        return INT16_RANGE

    @property
    def operations(self) -> int:
        return self.clusters * self.count + 2 * self.network_outputs + 8

    @property
    def bytes_read(self) -> float:
        return self.parameter_bytes / self.classes

    @property
    def branching(self) -> int:
        return self.clusters * (self.count + 1) + 2 * self.network_outputs + 2

    @property
    def rise(self) -> int:
        """Of the added score, for each threshold's worth of distance."""
        return self.threshold * self.slope >> SLOPE_BITS

    @property
    def ceiling(self) -> int:
        """For the classes' scores. Even a saturated network must leave room above them."""
        return INT16_MAX - ((self.farthest - self.threshold) * self.slope >> SLOPE_BITS)

    def run(self, values: Array) -> Array:
        values, given = np.hsplit(values, [self.count])
        given = given if self.network_gives else np.full((len(values), 1), NORMAL_SCORE)
        scores, own = np.minimum(given[:, : self.classes], self.ceiling), self.clusters - self.avoided
        first = scores.argmax(axis=1) * self.clusters
        centres, gains = self.centres.reshape(-1, self.count), self.gains.reshape(-1, self.count)
        excesses = [self.excess(values, centres[first + k], gains[first + k]) for k in range(self.clusters)]
        excess = np.max([np.min(excesses[:own], 0), *np.negative(excesses[own:])], 0)
        added = np.clip(scores.max(axis=1) + self.lead(excess), *INT16_RANGE)
        if self.network_gives == ALL_SCORES:
            added = np.maximum(added, np.minimum(given[:, -1], self.ceiling))
        return np.column_stack([scores, added]).astype(np.int16)

    def deviations(self, values: Array, centres: Array, gains: Array) -> Array:
        scaled = (values.astype(np.int32) - centres) * gains >> self.gain_shift
        return np.asarray(np.clip(scaled, -DEVIATION_LIMIT, DEVIATION_LIMIT - 1))

    def excess(self, values: Array, centres: Array, gains: Array) -> Array:
        """Of the distance from one cluster over the threshold."""
        distances = np.square(self.deviations(values, centres, gains)).sum(axis=-1)
        return np.asarray(np.minimum(distances >> self.distance_shift, self.farthest) - self.threshold)

    def lead(self, excess: Array) -> Array:
        """Of the added score over the best class's."""
        return np.asarray(excess * self.slope >> SLOPE_BITS)
