"""A foreign network, put together step by step and folded into dense layers with one activation each."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mlptool_trainer.arrays import Array
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.activations import Activation, Shape
from mlptool_trainer.model.contents import Layer
from mlptool_trainer.model.limits import check_sizes

IDENTITY = Activation("identity")
RELU = Activation("relu")
DEVIATIONS = 5.0  # how far from its mean a standardised feature is expected


class Draft:
    def __init__(self, inputs: int) -> None:
        check_sizes((inputs, 1))
        self.inputs = self.width = inputs
        self.layers: list[Layer] = []
        self.input_scale: Array = np.ones(inputs)
        self.input_offset: Array = np.zeros(inputs)
        # Scaling that is yet to be folded into a layer. What is left at the end belongs to the outputs.
        self.scale: Array = np.ones(inputs)
        self.offset: Array = np.zeros(inputs)
        self.task: str | None = None  # if the file states it
        self.likely_task: str | None = None  # if the file only suggests it, as by its loss
        self.labels: Array | None = None
        self.softmax: bool | None = None  # whether the outputs go into a softmax; None if unknown
        # A quantized file stores values as integers, and cuts off what lies beyond them.
        self.stored_inputs: tuple[Array, Array] | None = None
        self.stored_values: tuple[float, float] | None = None  # the last layer's; yet to become its clamp
        self.scaler_range: tuple[Array, Array] | None = None
        self.scaler_note = ""
        self.image_shape: tuple[int, int] | None = None  # of a 2-D input, a picture or a window
        self.columns: tuple[str, ...] | None = None

    def affine(self, scale: ArrayLike = 1.0, offset: ArrayLike = 0.0) -> None:
        """values * scale + offset"""
        factor, shift = (np.broadcast_to(np.asarray(part, np.float64), self.width) for part in (scale, offset))
        if (factor == 1).all() and not shift.any():
            return
        self.stored_values = None  # each neuron would need a clamp of its own
        if self.layers and self.layers[-1].activation == IDENTITY:
            self.layers[-1] = _scaled(self.layers[-1], factor, shift)
        else:
            self.scale, self.offset = self.scale * factor, self.offset * factor + shift

    def dense(self, weights: ArrayLike, bias: ArrayLike = 0.0, steps: Array | None = None) -> None:
        """values @ weights + bias. If each output's weights are whole multiples of a step, `steps` has those."""
        shape = np.shape(weights)
        if len(shape) != 2 or shape[0] != self.width:
            raise ValueError(f"weights of the shape {shape} do not fit {self.width} values per sample")
        check_sizes((self.inputs, *(len(layer.bias) for layer in self.layers), shape[1]))
        matrix, shift = np.array(weights, np.float64), np.zeros(shape[1]) + np.ravel(bias)
        if self.layers:
            matrix, shift = matrix * self.scale[:, None], shift + self.offset @ matrix
            sizes = np.abs(self.scale)
            steps = steps * sizes[0] if steps is not None and not np.ptp(sizes) else None
            self.layers[-1], self.stored_values = self.last_layer(), None
        else:
            self.input_scale, self.input_offset = self.scale, self.offset
        self.layers.append(Layer(matrix, shift, IDENTITY, steps=steps))
        self.width = shape[1]
        self.scale, self.offset = np.ones(self.width), np.zeros(self.width)

    def activate(self, activation: Activation) -> None:
        if activation == IDENTITY:
            return
        before = self.layers[-1].activation if self.layers else None
        if before and before != IDENTITY and self._unscaled() and (both := _one_clamp(before, activation)):
            activation = both
        elif before != IDENTITY:
            check_sizes((self.width, self.width))
            self.dense(np.eye(self.width))
        self.layers[-1] = replace(self.layers[-1], activation=activation)
        if activation.kind.shape is not Shape.STRAIGHT:  # a clamp before a curve would take a layer of its own
            self._unclamp()

    def stored_within(self, low: float, high: float) -> None:
        """The file keeps the values at this point as integers, which reach from `low` to `high`."""
        if not self.layers:
            if (ends := self._raw_ends(low, high)) is not None:
                before = self.stored_inputs or ends
                self.stored_inputs = np.clip(ends[0], *before), np.clip(ends[1], *before)
        elif self._unscaled() and _one_clamp(self.layers[-1].activation, clip := Activation("clip", low, high)):
            if low == 0:  # then it may stand for a ReLU or a ReLU6 that the quantizer left out, so it must stay
                self.activate(clip)
            else:
                before_low, before_high = self.stored_values or (low, high)
                self.stored_values = max(low, before_low), min(high, before_high)

    def last_layer(self) -> Layer:
        """With the clamp that storing its values puts on them."""
        last = self.layers[-1]
        clamp = self.stored_values and _one_clamp(last.activation, Activation("clip", *self.stored_values))
        return replace(last, activation=clamp) if clamp else last

    def decide(self, softmax: bool) -> None:
        """The file ends by choosing a class."""
        self.task, self.softmax = "classification", softmax or None
        self._unclamp()  # clamping the scores could only make two of them tie

    def standardised(self, centre: float | Array = 0.0) -> None:
        """The scaling so far gave each training feature a spread of about 1 around `centre`, which bounds it."""
        note = f"{DEVIATIONS:g} times each feature's spread around its centre"
        self.scaled_within(centre - DEVIATIONS, centre + DEVIATIONS, note)

    def scaled_within(self, low: float | Array, high: float | Array, note: str) -> None:
        if not self.layers and (ends := self._raw_ends(low, high)) is not None:
            self.scaler_range, self.scaler_note = ends, note

    def two_classes(self) -> None:
        """Turns a binary classifier's single output into one output for each class."""
        last = self.layers[-1]
        if last.activation.name == "sigmoid" and self._unscaled():
            last = replace(last, activation=IDENTITY)
        if last.activation.name not in ("identity", "sigmoid", "tanh", "symmetric-sigmoid"):
            raise MlptoolError(
                f"one {last.activation.name} output cannot stand for two classes; import it as regression"
            )
        sides = np.array([-0.5, 0.5] if last.activation == IDENTITY else [-1.0, 1.0])  # softmax(-u/2, u/2) = sigmoid(u)
        self.layers[-1], self.stored_values = _scaled(last, sides, 0.0), None
        self.width, self.scale, self.offset = 2, self.scale.repeat(2), self.offset.repeat(2)

    def take_windows(self, rows: int) -> bool:
        """Our windows come reading by reading. Says if the inputs, being column by column, had to be reordered."""
        columns, rest = divmod(self.inputs, rows)
        if rest:
            raise MlptoolError(f"the network takes {self.inputs:,} numbers, which are no window of {rows:,} readings")
        is_turned, self.image_shape = self.image_shape == (columns, rows) and rows != columns, None
        if is_turned:
            order = np.arange(self.inputs).reshape(columns, rows).T.ravel()
            self.layers[0] = replace(self.layers[0], weights=self.layers[0].weights[order])
            self.input_scale, self.input_offset = self.input_scale[order], self.input_offset[order]
            self.scaler_range, self.stored_inputs = (
                ends and (ends[0][order], ends[1][order]) for ends in (self.scaler_range, self.stored_inputs)
            )
        return is_turned

    def _unclamp(self) -> None:
        """The stored range then only tells how large the sums were on real samples."""
        if self.stored_values:
            self.layers[-1], self.stored_values = replace(self.layers[-1], sum_range=self.stored_values), None

    def _raw_ends(self, low: float | Array, high: float | Array) -> tuple[Array, Array] | None:
        """The inputs that the scaling so far turns into these values."""
        if not self.scale.all():
            return None
        ends = np.array([low - self.offset, high - self.offset]) / self.scale
        return ends.min(axis=0), ends.max(axis=0)

    def _unscaled(self) -> bool:
        return bool((self.scale == 1).all() and not self.offset.any())


def _scaled(layer: Layer, factor: Array, shift: Array | float) -> Layer:
    steps = None if layer.steps is None else layer.steps * np.abs(factor)
    return replace(layer, weights=layer.weights * factor, bias=layer.bias * factor + shift, steps=steps, sum_range=None)


def _one_clamp(first: Activation, second: Activation) -> Activation | None:
    """The intersection of two clamps, or None if they cannot be merged."""
    if not first.kind.shape is second.kind.shape is Shape.STRAIGHT:
        return None
    low, high = second(first(np.array([-np.inf, np.inf]))).tolist()
    return None if not low < high else RELU if high == np.inf else Activation("clip", low, high)
