"""Serving samples to the network: scaled, shuffled and distorted a chunk at a time, so that memory stays small."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import BLOCK_VALUES, Array
from mlptool_trainer.learning.network import Network

KEEP_VALUES = 1 << 22  # data up to this size is scaled only once
AUGMENT_VALUES = 1 << 20  # a chunk holds many distortions, so that each batch has a mix of them
RARE = 0.25  # of the largest class


@dataclass(frozen=True)
class Lesson:
    """Raw samples and what the network should answer."""

    x: Array
    scale: Array
    offset: Array
    wanted: Array  # a column per class, or per sample if there are no classes
    classes: Array | None  # each sample's class


def balanced(classes: Array) -> Array:
    """Row numbers in which rare classes repeat, so that ignoring them does not pay."""
    counts = np.bincount(classes)
    enough = min(RARE * counts.max(), len(classes) / len(counts))
    return np.repeat(np.arange(len(classes)), np.maximum(np.rint(enough / counts[classes]), 1).astype(int))


class Feed:
    def __init__(
        self,
        lesson: Lesson,
        rows: Array,
        network: Network,
        augment: Callable[[Array], Array] | None = None,
        teach: Callable[[Array, Array], Array] | None = None,
    ) -> None:
        """`augment` distorts raw samples, and `teach` turns inputs and their targets into better targets."""
        self.lesson, self.rows, self.network, self.augment, self.teach = lesson, rows, network, augment, teach
        self.random = np.random.default_rng(0)
        self._buffer = network.inputs(0)
        # A reading such as 1,000,000.5 must lose its offset before it is rounded to float32.
        exact = np.float32 if lesson.x.dtype.itemsize <= 2 else np.float64
        self._centre: Array = (-lesson.offset / lesson.scale).astype(exact)
        self._scale = np.append(lesson.scale, 1).astype(network.parameters.dtype)
        self._kept: tuple[Array, Array] | None = None
        if augment is None and len(rows) * (lesson.x.shape[1] + len(lesson.wanted)) <= KEEP_VALUES:
            self._kept = self._prepare(rows, network.inputs(len(rows)))

    def __len__(self) -> int:
        return len(self.rows)

    def ignorant_error(self) -> float:
        """The squared error of always giving the mean answer."""
        lesson = self.lesson
        counts = np.bincount(
            self.rows if lesson.classes is None else lesson.classes[self.rows], None, lesson.wanted.shape[1]
        )
        shares = counts / len(self)
        return float(np.sum(np.square(lesson.wanted) @ shares - np.square(lesson.wanted @ shares)))

    def batches(self, size: int, random: np.random.Generator | None = None) -> Iterator[tuple[Array, Array]]:
        """Inputs (a row per sample) and targets (a column per sample), shuffled if `random` is given."""
        values = AUGMENT_VALUES if self.augment else BLOCK_VALUES // 2
        chunk = min(size * max(1, values // (size * max(self.network.sizes))), len(self))
        if len(self._buffer) < chunk:
            self._buffer = self.network.inputs(chunk)
        order = None if random is None else random.permutation(len(self))
        for first in range(0, len(self), chunk):
            picks = slice(first, first + chunk) if order is None else order[first : first + chunk]
            if self._kept is None:
                rows = self.rows[picks]
                inputs, targets = self._prepare(rows, self._buffer[: len(rows)])
            elif isinstance(picks, slice):
                inputs, targets = self._kept[0][picks], self._kept[1][:, picks]
            else:
                inputs = self._kept[0].take(picks, 0, self._buffer[: len(picks)], "clip")
                targets = self._kept[1].take(picks, 1)
            for start in range(0, len(inputs), size):
                yield inputs[start : start + size], targets[:, start : start + size]

    def _prepare(self, rows: Array, inputs: Array) -> tuple[Array, Array]:
        lesson = self.lesson
        raw = lesson.x[rows]
        if self.augment:
            mixed = self.random.permutation(len(rows))
            raw, rows = self.augment(raw)[mixed], rows[mixed]
        np.subtract(raw, self._centre, inputs[:, :-1])
        inputs *= self._scale
        targets = lesson.wanted.take(rows if lesson.classes is None else lesson.classes[rows], 1)
        return inputs, self.teach(inputs, targets) if self.teach else targets
