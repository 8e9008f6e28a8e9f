"""The float network, with all that an exporter must know about the data it learned from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlptool_trainer.activations import Activation
from mlptool_trainer.arrays import Array, numbers, row_blocks
from mlptool_trainer.data.sample_format import SampleFormat
from mlptool_trainer.errors import MlptoolError

NUMBER_FORMATS = ("q15", "q7", "q4")


@dataclass(frozen=True)
class Layer:
    weights: Array  # inputs x outputs
    bias: Array
    activation: Activation
    sum_range: tuple[float, float] | None = None  # lowest and highest weighted sum seen, over all neurons
    zero_share: float = 0.0  # how many of this layer's inputs (raw ones, in the first layer) were zero
    steps: Array | None = None  # after training for Q7 or Q4: each output's weights are whole multiples of its step


@dataclass(frozen=True, repr=False)
class Model:
    layers: tuple[Layer, ...]
    input_scale: Array  # the first layer sees x * input_scale + input_offset
    input_offset: Array
    input_low: Array  # each raw feature's range
    input_high: Array
    whole_inputs: bool  # every raw feature is a whole number
    labels: Array | None  # one per output; None for regression
    output_scale: Array  # outputs are the last layer's values * output_scale + output_offset
    output_offset: Array
    number_format: str = "q15"  # what it was trained for
    sample_format: SampleFormat = field(default_factory=SampleFormat)
    softmax: bool = True  # probabilities are a softmax of the outputs, or else the outputs over their sum
    history: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # curve's title -> one value per epoch
    settings: Mapping[str, Any] = field(default_factory=dict)  # the options that training was given
    stop_reason: str = ""  # why training ended; empty for an imported model

    def __repr__(self) -> str:
        task = "regression" if self.labels is None else "classifier"
        return f"<Model {'-'.join(map(str, self.sizes))} {self.layers[0].activation.name} {task}>"

    @property
    def sizes(self) -> tuple[int, ...]:
        return (len(self.input_scale), *(len(layer.bias) for layer in self.layers))

    def features(self, x: ArrayLike) -> Array:
        """`x` with the features along its last axis: one sample or rows of them, images flattened."""
        values, inputs = numbers(x, "x"), self.sizes[0]
        if values.ndim > 1 and values.shape[-1] != inputs and values.shape[-2] * values.shape[-1] == inputs:
            values = values.reshape(*values.shape[:-2], inputs)
        if inputs == 1 and values.ndim < 2 and values.shape != (1,):
            values = values[..., None]
        if values.shape[-1:] != (inputs,):
            raise MlptoolError(f"the model takes {inputs} features per sample, but x has the shape {values.shape}")
        return values

    def outputs(self, x: ArrayLike) -> Array:
        """The last layer's floats, before any softmax; in the user's units for regression."""
        features = self.features(x)
        rows = features.reshape(-1, self.sizes[0])
        result = np.empty((len(rows), self.sizes[-1]))
        for block in row_blocks(len(rows), max(self.sizes)):
            *_, (_, values) = self._layer_by_layer(rows[block])
            result[block] = values * self.output_scale + self.output_offset
        return result.reshape(*features.shape[:-1], self.sizes[-1])

    def predict(self, x: ArrayLike) -> Array:
        """The user's own labels, or values in the user's units (one per sample if there is one output)."""
        outputs = self.outputs(x)
        if self.labels is not None:
            return np.asarray(self.labels[outputs.argmax(axis=-1)])
        return outputs[..., 0] if self.sizes[-1] == 1 else outputs

    def probabilities(self, outputs: Array) -> Array:
        """Each class's share of 1, from `outputs(x)` or from decoded scores."""
        shares = np.exp(outputs - outputs.max(axis=-1, keepdims=True)) if self.softmax else np.maximum(outputs, 0.0)
        shares = shares + (shares.sum(axis=-1, keepdims=True) == 0)  # no class answered: all are equally likely
        return np.asarray(shares / shares.sum(axis=-1, keepdims=True))

    def accuracy(self, outputs: Array, y: ArrayLike) -> float:
        """The share of samples classified rightly; for regression, the mean R squared, floored at 0."""
        if self.labels is not None:
            return float(np.mean(self.labels[outputs.argmax(axis=-1)] == np.ravel(y)))
        targets = np.asarray(y, np.float64).reshape(outputs.shape)
        variance = np.where(np.ptp(targets, axis=0) > 0, targets.var(axis=0), np.maximum(targets[0] ** 2, 1.0))
        return float(np.maximum(1 - np.mean((outputs - targets) ** 2, axis=0) / variance, 0).mean())

    def measured_on(self, x: Array) -> "Model":
        """The same network, with each layer's `sum_range` and `zero_share` taken from these samples."""
        count = len(self.layers)
        low, high, zeros = np.full(count, np.inf), np.full(count, -np.inf), np.zeros(count)
        for block in row_blocks(len(x), max(self.sizes)):
            inputs = x[block]
            for index, (sums, values) in enumerate(self._layer_by_layer(inputs)):
                low[index], high[index] = np.minimum(low[index], sums.min()), np.maximum(high[index], sums.max())
                zeros[index] += np.count_nonzero(inputs == 0) / inputs.shape[1]
                inputs = values
        layers = (
            replace(layer, sum_range=(float(low[index]), float(high[index])), zero_share=float(zeros[index] / len(x)))
            for index, layer in enumerate(self.layers)
        )
        return replace(self, layers=tuple(layers))

    def save(self, path: str | PathLike[str]) -> None:
        from mlptool_trainer.model_file import save  # which imports this module

        save(self, path)

    def _layer_by_layer(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Each layer's weighted sums and activations."""
        values = rows * self.input_scale
        values += self.input_offset
        for layer in self.layers:
            sums = values @ layer.weights + layer.bias
            values = layer.activation(sums)
            yield sums, values
