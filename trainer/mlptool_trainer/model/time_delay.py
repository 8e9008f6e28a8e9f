"""Time-delay layers: dense layers that slide along the features of a window, and the pooling of their results."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mlptool_trainer.arrays import Array
from mlptool_trainer.model.layer import Layer

POOLINGS = "mean", "max"  # over all positions of the last layer


@dataclass(frozen=True)
class TimeDelay:
    """Each layer reads the latest few positions of the one before it. Its last position ends with the window."""

    width: int  # features at each position; the first layer takes these integers as they are
    layers: tuple[Layer, ...]
    strides: tuple[int, ...]  # for each layer, the positions that it moves on by
    pooling: tuple[str, ...]  # their results stand side by side, as the inputs of the network
    means: tuple[float, ...] = ()  # of those results in training, if they were measured

    @property
    def widths(self) -> tuple[int, ...]:
        return (self.width, *(layer.outputs for layer in self.layers))

    @property
    def spans(self) -> tuple[int, ...]:
        """The positions that each layer reads."""
        return tuple(layer.inputs // width for layer, width in zip(self.layers, self.widths, strict=False))

    @property
    def outputs(self) -> int:
        return self.widths[-1] * len(self.pooling)

    def fits(self, features: int) -> bool:
        """Whether its parts fit each other, and a window of so many features."""
        positions, rest = divmod(features, self.width)
        for layer, width, span, stride in zip(self.layers, self.widths, self.spans, self.strides, strict=False):
            if layer.weights.shape != (span * width, layer.outputs) or not 0 < span <= positions or stride < 1:
                return False
            positions = (positions - span) // stride + 1
        if len(self.means) not in (0, self.outputs) or not np.isfinite(self.means).all():
            return False
        return not rest and 0 < len(self.layers) == len(self.strides) and set(POOLINGS) >= set(self.pooling)

    def run(self, features: Array) -> Array:
        *_, (_, sums) = self.layer_by_layer(features)
        values = self.layers[-1].activation(sums)
        return np.hstack([values.max(axis=1) if name == "max" else values.mean(axis=1) for name in self.pooling])

    def layer_by_layer(self, features: Array) -> Iterator[tuple[Array, Array]]:
        """Each layer's inputs and weighted sums, as samples x positions x numbers."""
        values = features.reshape(len(features), -1, self.width).astype(np.float64)
        for layer, span, stride in zip(self.layers, self.spans, self.strides, strict=True):
            inputs = frames_of(values, span, stride)
            sums = (inputs.reshape(-1, layer.inputs) @ layer.weights + layer.bias).reshape(*inputs.shape[:2], -1)
            yield inputs, sums
            values = layer.activation(sums)


def frames_of(values: Array, span: int, stride: int) -> Array:
    """A view of samples x positions x numbers, in which `span` positions lie side by side."""
    samples, positions, width = values.shape
    first = (positions - span) % stride * width
    return sliding_window_view(values.reshape(samples, -1), span * width, axis=1)[:, first :: stride * width]
