"""Layers with a forward and a backward pass of their own, and a network that has them before its dense layers.

Values are samples x positions x numbers. The plain network knows nothing of these, and so loses no time to them."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike

from mlptool_trainer.arrays import Array
from mlptool_trainer.learning.network import Network, Objective
from mlptool_trainer.model.activations import Activation
from mlptool_trainer.model.time_delay import frames_of

MEMORY = 0.98  # of the running statistics of batch normalisation
LEAST_VARIANCE = 1e-5


class TrainableLayer(Protocol):
    shape: tuple[int, int]  # of its weights: outputs x (inputs + 1), with the bias last; (0, 0) if it has none

    def forward(self, weights: Array, values: Array) -> Array: ...

    def backward(self, weights: Array, upstream: Array, gradient: Array, is_first: bool) -> Array:
        """Sets the `gradient` of its weights. It returns that of its inputs, which the first layer need not."""


class TimeDelayLayer:
    """A ReLU layer that reads `span` positions, with the same weights at each. Its sums may be batch-normalised."""

    def __init__(self, width: int, span: int, stride: int, outputs: int, normalises: bool, sparsity: float) -> None:
        self.span, self.stride, self.normalises, self.sparsity = span, stride, normalises, sparsity
        self.shape = outputs, span * width + 1
        self._statistics, self._weight = np.zeros((2, outputs)), 0.0

    def forward(self, weights: Array, values: Array) -> Array:
        self._input_shape, frames = values.shape, frames_of(values, self.span, self.stride)
        self._inputs = frames.reshape(-1, frames.shape[2])
        self._sums = sums = self._inputs @ weights[:, :-1].T
        self._means = np.full(len(sums), 1 / len(sums), sums.dtype)  # a product is much faster than `mean`
        if self.normalises:
            sums -= (mean := self._means @ sums)
            self._deviation = np.sqrt(self._means @ np.square(sums) + LEAST_VARIANCE)
            sums /= self._deviation
            self._statistics, self._weight = (
                MEMORY * self._statistics + (mean, self._deviation),
                MEMORY * self._weight + 1,
            )
        self._values = sums + weights[:, -1]
        return np.asarray(np.maximum(self._values, 0, out=self._values).reshape(*frames.shape[:2], -1))

    def backward(self, weights: Array, upstream: Array, gradient: Array, is_first: bool) -> Array:
        deltas = upstream.reshape(self._values.shape) + self.sparsity / upstream.shape[1]
        deltas *= self._values > 0
        mean = self._means @ deltas
        gradient[:, -1] = mean * len(deltas)
        if self.normalises:
            deltas -= self._sums * (self._means @ (deltas * self._sums)) + mean
            deltas /= self._deviation
        gradient[:, :-1] = deltas.T @ self._inputs
        if is_first:
            return upstream
        (samples, positions, width), runs = self._input_shape, upstream.shape[1]
        parts, result = (
            (deltas @ weights[:, :-1]).reshape(samples, runs, self.span, width),
            np.zeros(self._input_shape, deltas.dtype),
        )
        first = (positions - self.span) % self.stride
        for offset in range(self.span):
            result[:, first + offset :: self.stride][:, :runs] += parts[:, :, offset]
        return result

    def folded(self) -> tuple[Array, Array]:
        """The factor on each neuron's weights and the addition to its bias that stand in for the normalisation."""
        mean, deviation = (
            self._statistics / self._weight if self._weight else (self._statistics[0], 1 + self._statistics[1])
        )
        return 1 / deviation, -mean / deviation


class Pooling:
    """The mean or the maximum over all positions, or both side by side."""

    shape = 0, 0

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names

    def forward(self, weights: Array, values: Array) -> Array:
        self._values, self._highest = values, values.max(axis=1, keepdims=True)
        results = [self._highest if name == "max" else values.mean(axis=1, keepdims=True) for name in self.names]
        return np.concatenate(results, axis=2)

    def backward(self, weights: Array, upstream: Array, gradient: Array, is_first: bool) -> Array:
        result = np.zeros_like(self._values)
        for name, part in zip(self.names, np.split(upstream, len(self.names), axis=2), strict=True):
            result += part * (self._values == self._highest) if name == "max" else part / result.shape[1]
        return result


class LayeredNetwork(Network):
    """The `layers` end in one position, which the dense network of `sizes` takes. All share one vector of weights."""

    def __init__(
        self,
        layers: Sequence[TrainableLayer],
        sizes: Sequence[int],
        activations: Sequence[Activation],
        objective: Objective,
        dtype: DTypeLike = np.float32,
    ) -> None:
        own_shapes = [layer.shape for layer in layers if layer.shape[0]]
        super().__init__(sizes, activations, objective, dtype=dtype, more_shapes=own_shapes)
        own = zip(*(self.matrices(flat)[len(self.weights) :] for flat in (self.parameters, self.gradient)), strict=True)
        none = np.empty(0), np.empty(0)
        self.layers: list[tuple[TrainableLayer, Array, Array]] = []
        for layer in layers:
            weights, gradient = next(own) if layer.shape[0] else none
            self.layers.append((layer, weights, gradient))

    def loss(self, inputs: Array, targets: Array) -> float:
        return super().loss(self._pooled(inputs), targets)

    def backpropagate(self, inputs: Array, targets: Array) -> float:
        error = super().backpropagate(self._pooled(inputs), targets)
        upstream = (self.first_deltas(len(inputs)).T @ self.weights[0][:, :-1])[:, None]
        for number, (layer, weights, gradient) in reversed(list(enumerate(self.layers))):
            upstream = layer.backward(weights, upstream, gradient, number == 0)
        return error

    def _pooled(self, values: Array) -> Array:
        for layer, weights, _ in self.layers:
            values = layer.forward(weights, values)
        inputs = self.inputs(len(values))
        inputs[:, :-1] = values[:, 0]
        return inputs
