"""The network while it learns: one flat vector of parameters, and its gradient by backpropagation.

Each layer's matrix is outputs x (inputs + 1) with the bias last, and activations are neurons x samples with a
last row of ones. So a bias costs no call of its own, and a softmax runs along whole rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby, pairwise

import numpy as np
from numpy.typing import DTypeLike

from mlptool_trainer.arrays import Array
from mlptool_trainer.model.activations import Activation

LOWEST_SCORE = -30  # below the best one, in a softmax; lower ones would become denormals, which are very slow
TINY = 1e-30  # stands in for a probability of zero

# Calls on fixed buffers, built once and run many times: a small network spends its time between numpy calls.
Tape = list[Callable[[], object]]


@dataclass(frozen=True)
class Objective:
    loss: str  # "squared" (half the squared error) or "cross-entropy"
    sparsity: float = 0.0  # times the sum of the hidden ReLU outputs, added to the loss
    revive: bool = False  # outputs like ReLU's pass their error on even where they are flat, and would stay dead


class Network:
    def __init__(
        self,
        sizes: Sequence[int],
        activations: Sequence[Activation],
        objective: Objective,
        bias: float = 1.0,
        dtype: DTypeLike = np.float32,
        more_shapes: Sequence[tuple[int, int]] = (),
    ) -> None:
        """`bias` is the constant input that the biases weigh; 0 leaves them out.

        `more_shapes` are the matrices of a subclass, which follow those of the layers among the parameters."""
        self.sizes, self.activations, self.objective, self.bias = tuple(sizes), tuple(activations), objective, bias
        self.shapes = [(outputs, inputs + 1) for inputs, outputs in pairwise(sizes)] + list(more_shapes)
        self.parameters = np.zeros(sum(rows * columns for rows, columns in self.shapes), dtype)
        self.gradient = np.zeros_like(self.parameters)
        self.weights, self.gradients = (
            self.matrices(each)[: len(activations)] for each in (self.parameters, self.gradient)
        )
        self.softmax = objective.loss == "cross-entropy" and activations[-1].name != "sigmoid"
        self._passes: dict[int, tuple[Pass, Tape, Tape]] = {}

    def matrices(self, flat: Array, first: int = 0) -> list[Array]:
        """Views of a vector that is laid out like the parameters of the layers from `first` on."""
        shapes = self.shapes[first:]
        ends = np.cumsum([rows * columns for rows, columns in shapes], dtype=int)
        return [part.reshape(shape) for part, shape in zip(np.split(flat, ends), shapes, strict=False)]

    def inputs(self, samples: int) -> Array:
        """A buffer of one row per sample, whose last column feeds the biases."""
        return np.full((samples, self.weights[0].shape[1]), self.bias, self.parameters.dtype)

    def answers(self, inputs: Array) -> Array:
        """What is compared with the targets, outputs x samples. The next call overwrites it."""
        work, forward, _ = self._pass(len(inputs))
        np.matmul(self.weights[0], inputs.T, out=work.sums[0])
        play(forward)
        return work.answers

    def loss(self, inputs: Array, targets: Array) -> float:
        """Summed over the samples, without the penalty."""
        answers = self.answers(inputs).astype(np.float64)
        if self.objective.loss == "squared":
            return 0.5 * float(np.square(answers - targets).sum())
        total = np.sum(targets * np.log(answers + TINY))
        return -float(total if self.softmax else total + np.sum((1 - targets) * np.log(1 - answers + TINY)))

    def backpropagate(self, inputs: Array, targets: Array) -> float:
        """Sets `gradient` to the sum over the samples, and returns their summed squared error."""
        work, _, backward = self._pass(len(inputs))
        np.subtract(self.answers(inputs), targets, work.errors)
        error = float(np.vdot(work.errors, work.errors))
        play(backward)
        np.matmul(work.deltas[0], inputs, out=self.gradients[0])
        return error

    def first_deltas(self, samples: int) -> Array:
        """After `backpropagate`: the gradient of the first layer's sums, neurons x samples."""
        return self._pass(samples)[0].deltas[0]

    def _pass(self, samples: int) -> tuple["Pass", Tape, Tape]:
        if samples not in self._passes:
            work = Pass(self, samples)
            later = self.weights[1:]
            backward = work.backward(later, self.gradients[1:], work.errors, work.deltas[0])
            self._passes[samples] = work, work.forward(later), backward
        return self._passes[samples]


class Pass:
    """Buffers and tapes for all between the first layer's sums and its deltas. The first layer is the caller's."""

    def __init__(self, network: Network, samples: int) -> None:
        self.network = network
        dtype, widths = network.parameters.dtype, network.sizes[1:]
        # The layers lie end to end, so that neighbours with one activation get their slopes in one go.
        self._starts = [0, *accumulate(width + 1 for width in widths)]
        self._all_sums = np.zeros((self._starts[-1], samples), dtype)
        self._all_values = np.full_like(self._all_sums, network.bias)
        self.sums = [self._all_sums[start : end - 1] for start, end in pairwise(self._starts)]
        self.deltas = [np.zeros((width, samples), dtype) for width in widths]
        self.padded = [self._all_values[start:end] for start, end in pairwise(self._starts)]
        self._upstream = [np.zeros_like(padded) for padded in self.padded]
        self.values = [padded[:-1] for padded in self.padded]
        if network.activations[-1].name == "identity":
            self.values[-1] = self.sums[-1]
        self.answers = np.zeros_like(self.sums[-1]) if network.softmax else self.values[-1]
        self.errors = np.zeros_like(self.answers)

    def forward(self, later_weights: Sequence[Array]) -> Tape:
        """From `sums[0]` to `answers`."""
        tape: Tape = []
        for index, activation in enumerate(self.network.activations):
            if index:
                tape.append(partial(later_weights[index - 1].dot, self.padded[index - 1], self.sums[index]))
            if self.values[index] is not self.sums[index]:
                tape += activate(activation, self.sums[index], self.values[index])
        if self.network.softmax:
            scores, shares, row = self.values[-1], self.answers, np.zeros_like(self.answers[0])
            tape += [
                partial(np.maximum.reduce, scores, 0, None, row),
                partial(np.subtract, scores, row, shares),
                partial(np.maximum, shares, np.full_like(shares, LOWEST_SCORE), out=shares),
                partial(np.exp, shares, shares),
                partial(np.ones(len(shares), shares.dtype).dot, shares, row),
                partial(np.divide, shares, row, shares),
            ]
        return tape

    def backward(
        self, later_weights: Sequence[Array], later_gradients: Sequence[Array], errors: Array, first_delta: Array
    ) -> Tape:
        """From `errors` (answers - targets) to the later layers' gradients and the first layer's delta."""
        network, upstream, tape = self.network, errors, Tape()
        objective, activations = network.objective, network.activations
        sloped = len(activations) - (
            activations[-1].name == "identity"
            or (activations[-1].kind.flat_below < np.inf and objective.revive)
            or (objective.loss == "cross-entropy" and not network.softmax)  # a sigmoid's slope cancels against it
        )
        for activation, neighbours in groupby(range(sloped), activations.__getitem__):
            layers = list(neighbours)
            rows = slice(self._starts[layers[0]], self._starts[layers[-1] + 1] - 1)
            tape += slope(activation, self._all_sums[rows], self._all_values[rows])
        for index in reversed(range(len(activations))):
            if index < len(activations) - 1 and activations[index].name == "relu" and objective.sparsity:
                tape.append(partial(np.add, upstream, constant(objective.sparsity, upstream), upstream))
            delta = self.deltas[index] if index else first_delta
            if index < sloped:
                tape.append(partial(np.multiply, upstream, self.sums[index], delta))
            elif index:
                delta = upstream
            else:
                tape.append(partial(np.copyto, delta, upstream))
            if index:
                padded = self._upstream[index - 1]
                tape.append(partial(delta.dot, self.padded[index - 1].T, later_gradients[index - 1]))
                tape.append(partial(later_weights[index - 1].T.dot, delta, padded))
                upstream = padded[:-1]
        return tape


def draw_weights(network: Network, init: str, random: np.random.Generator) -> None:
    for index, matrix in enumerate(network.weights):
        matrix[:] = random.uniform(-1, 1, matrix.shape)
        if init == "uniform":
            matrix *= 0.5
        elif init == "glorot":
            matrix *= np.sqrt(6 / (sum(matrix.shape) - 1))
        elif index < len(network.weights) - 1:
            _nguyen_widrow(matrix)
        matrix[:, -1] *= bool(network.bias)


def _nguyen_widrow(matrix: Array) -> None:
    """As OpenCV does it, with its 0.7: the biases spread the neurons' steep parts over the inputs' range."""
    neurons, inputs = len(matrix), matrix.shape[1] - 1
    gain = 0.7 * inputs ** (1 / (neurons - 1)) if neurons > 2 else 1.0
    matrix /= np.abs(matrix[:, :-1]).sum(axis=1, keepdims=True)
    matrix[:, -1] *= gain * (2 * np.arange(neurons) / neurons - 1)


def play(tape: Tape) -> None:
    for call in tape:
        call()


def constant(value: float, like: Array) -> Array:
    """numpy takes a 0-d array of the right type sooner than a Python float."""
    return np.array(value, like.dtype)


def activate(activation: Activation, sums: Array, values: Array) -> Tape:
    """Sets `values` to the activation of `sums`."""
    return [partial(activation.kind.function, activation, sums, values)]


def slope(activation: Activation, sums: Array, values: Array) -> Tape:
    """Replaces `sums` by the activation's slope there. `values` must hold their activation."""
    return [partial(activation.kind.slope, activation, sums, values, sums)]
