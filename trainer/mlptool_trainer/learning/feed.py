"""Serving samples to the network: scaled, shuffled and distorted a chunk at a time, so that memory stays small."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from mlptool_trainer.arrays import BLOCK_VALUES, Array
from mlptool_trainer.learning.network import Network
from mlptool_trainer.learning.targets import Targets

KEEP_VALUES = 1 << 22  # data up to this size is scaled only once
AUGMENT_VALUES = 1 << 20  # a chunk holds many distortions, so that each batch has a mix of them


class Batches(Protocol):
    """One epoch's samples."""

    @property
    def variance(self) -> float:
        """The squared error of always giving the mean answer."""

    def __len__(self) -> int: ...

    def batches(self, size: int, random: np.random.Generator | None = None) -> Iterator[tuple[Array, Array]]: ...


class Feed:
    def __init__(
        self,
        x: Array,
        scaling: tuple[Array, Array],
        targets: Targets,
        network: Network,
        rows: Array | None = None,
        augment: Callable[[Array], Array] | None = None,
        teach: Callable[[Array, Array], Array] | None = None,
    ) -> None:
        """`scaling` is the inputs' scale and offset, and `rows` are the samples of one epoch, by default each once.

        `augment` distorts raw samples, and `teach` turns inputs and their targets into better targets.
        """
        self.x, self.targets, self.network, self.augment, self.teach = x, targets, network, augment, teach
        self.rows = np.arange(len(x)) if rows is None else rows
        self.random = np.random.default_rng(0)
        self._buffer = network.inputs(0)
        scale, offset = scaling
        # A reading such as 1,000,000.5 must lose its offset before it is rounded to float32.
        exact = np.float32 if x.dtype.itemsize <= 2 else np.float64
        self._centre: Array = (-offset / scale).astype(exact)
        self._scale = np.append(scale, 1).astype(network.parameters.dtype)
        self._kept: tuple[Array, Array] | None = None
        if augment is None and len(self) * (x.shape[1] + len(targets.vectors)) <= KEEP_VALUES:
            self._kept = self._prepare(self.rows, network.inputs(len(self)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def variance(self) -> float:
        return self.targets.variance(self.rows)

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
            else:  # only with mode="clip" does numpy write straight into `out`
                inputs = self._kept[0].take(picks, axis=0, out=self._buffer[: len(picks)], mode="clip")
                targets = self._kept[1].take(picks, axis=1)
            for start in range(0, len(inputs), size):
                yield inputs[start : start + size], targets[:, start : start + size]

    def _prepare(self, rows: Array, inputs: Array) -> tuple[Array, Array]:
        raw = self.x[rows]
        if self.augment:
            mixed = self.random.permutation(len(rows))  # neighbouring rows share a distortion, so part them again
            raw, rows = self.augment(raw)[mixed], rows[mixed]
        np.subtract(raw, self._centre, inputs[:, :-1])
        inputs *= self._scale
        targets = self.targets.for_rows(rows)
        return inputs, self.teach(inputs, targets) if self.teach else targets
