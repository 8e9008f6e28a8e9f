"""What the network should answer for each sample, in the units of its last layer."""

from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Classification

RARE = 0.25  # of the largest class's samples: balancing brings smaller classes up to about this


@dataclass(frozen=True)
class Targets:
    vectors: Array  # outputs x targets: one target per class, or one per sample for regression
    index: Array  # which of them each sample has

    @classmethod
    def of(cls, y: Array, model: Model, smoothing: float = 0.0) -> "Targets":
        if isinstance(model.task, Classification):
            count, index = model.output_count, output_numbers(model.task.labels, y)
            vectors = np.eye(count, dtype=np.float32) * (1 - smoothing) + smoothing / count
        else:
            vectors, index = y.reshape(len(y), -1), np.arange(len(y))
        vectors = (vectors - model.output_offset) / model.output_scale
        return cls(np.ascontiguousarray(vectors.T, np.float32), index)

    def for_rows(self, rows: Array) -> Array:
        """Outputs x samples."""
        return self.vectors.take(self.index[rows], axis=1)

    def variance(self, rows: Array) -> float:
        """The squared error of always giving the mean answer."""
        shares = np.bincount(self.index[rows], minlength=self.vectors.shape[1]) / len(rows)
        return float(np.sum(np.square(self.vectors) @ shares - np.square(self.vectors @ shares)))


def output_numbers(labels: Array, y: Array) -> Array:
    """The output that stands for each label."""
    order = np.argsort(labels)
    return np.asarray(order[np.searchsorted(labels, y, sorter=order)])


def balanced_rows(classes: Array) -> Array:
    """Row numbers in which rare classes repeat, so that ignoring them does not pay."""
    counts = np.bincount(classes)
    enough = min(RARE * counts.max(), len(classes) / len(counts))  # the mean at most, or many classes would swell it
    return np.repeat(np.arange(len(classes)), np.maximum(np.rint(enough / counts[classes]), 1).astype(int))
