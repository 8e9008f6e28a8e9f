"""The float network, with all that an exporter must know about the data it learned from."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from mlptool_trainer.activations import Activation
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.sample_format import SampleFormat


@dataclass(frozen=True)
class Layer:
    weights: Array  # inputs x outputs
    bias: Array
    activation: Activation
    sum_range: tuple[float, float] | None = None  # lowest and highest weighted sum seen, over all neurons
    zero_share: float = 0.0  # how many of this layer's inputs (raw ones, in the first layer) were zero
    steps: Array | None = None  # after training for Q7 or Q4: each output's weights are whole multiples of its step


@dataclass(frozen=True)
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

    @property
    def sizes(self) -> tuple[int, ...]:
        return (len(self.input_scale), *(len(layer.bias) for layer in self.layers))

    def outputs(self, x: ArrayLike) -> Array:
        """The last layer's floats, before any softmax; in the user's units for regression."""
        values = np.asarray(x) * self.input_scale + self.input_offset
        for layer in self.layers:
            values = layer.activation(values @ layer.weights + layer.bias)
        return np.asarray(values * self.output_scale + self.output_offset)
