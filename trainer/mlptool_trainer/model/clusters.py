"""Where the training data lies: a few clusters for each class. What is far from them is unknown, or an anomaly."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array

MOST_DEVIATIONS = 16  # one input counts no more than this, however far out it lies
MOST_INPUTS = 16_383  # so that the board's sum of their squares stays within 30 bits
NUMBERS = ("threshold", "false_alarms", "sharpness", "farthest")


@dataclass(frozen=True, eq=False)
class Clusters:
    """A sample's distance from a cluster is the sum, over its inputs, of the squared deviations from the centre."""

    centres: Array  # classes x clusters x inputs, in the units of the network's inputs
    spreads: Array  # the same shape: what counts as one deviation
    threshold: float  # a distance
    false_alarms: float  # the share of unlearned samples that is expected beyond it
    sharpness: float  # by how much the last output rises for each threshold's worth of distance
    farthest: float  # in thresholds; the last output rises no further
    avoided: int = 0  # each class's last so many clusters are of counter-examples, and their inside counts as far

    def outputs(self, inputs: Array, network_outputs: Array) -> Array:
        """The classes' outputs and one more, which is the highest if the sample is far from the best class.

        A network that has learned the class `unknown` gives that last output too, and the higher of the two stands."""
        class_outputs, learned = np.hsplit(network_outputs, [len(self.centres)])
        classes, own = class_outputs.argmax(axis=1), self.centres.shape[1] - self.avoided
        nearest = nearest_distances(inputs, classes, self.centres[:, :own], self.spreads[:, :own])
        excess = np.minimum(nearest / self.threshold, self.farthest) - 1
        if self.avoided:
            nearest = nearest_distances(inputs, classes, self.centres[:, own:], self.spreads[:, own:])
            excess = np.maximum(excess, 1 - nearest / self.threshold)
        last = np.column_stack([class_outputs.max(axis=1) + self.sharpness * excess, learned]).max(axis=1)
        return np.column_stack([class_outputs, last])

    def arrays(self) -> dict[str, Array]:
        return {"cluster_centres": self.centres.astype("<f8"), "cluster_spreads": self.spreads.astype("<f8")}

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*NUMBERS, "avoided")}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Clusters":
        numbers = {name: float(fields[name]) for name in NUMBERS}
        return cls(arrays["cluster_centres"], arrays["cluster_spreads"], **numbers, avoided=int(fields["avoided"]))

    def suit(self, classes: int, inputs: int) -> bool:
        """Whether they are sound, and are those of a model of this size."""
        positive = np.append(self.spreads, [getattr(self, name) for name in NUMBERS])
        return (
            self.centres.shape == self.spreads.shape
            and self.centres.ndim == 3
            and self.centres.shape[::2] == (classes, inputs)
            and 0 <= self.avoided < self.centres.shape[1]
            and bool(np.isfinite(self.centres).all() and np.isfinite(positive).all() and (positive > 0).all())
        )


def distances(inputs: Array, centres: Array, spreads: Array) -> Array:
    """Of each sample from each of these clusters."""
    deviations = (np.abs(inputs - centre) / spread for centre, spread in zip(centres, spreads, strict=True))
    return np.column_stack([np.square(np.minimum(each, MOST_DEVIATIONS)).sum(axis=1) for each in deviations])


def nearest_distances(inputs: Array, classes: Array, centres: Array, spreads: Array) -> Array:
    """Of each sample from the nearest cluster of its class."""
    nearest = np.empty(len(inputs))
    for number in np.unique(classes):
        nearest[classes == number] = distances(inputs[classes == number], centres[number], spreads[number]).min(axis=1)
    return nearest
