"""A dense layer in floats, with what was measured of it."""

from dataclasses import dataclass, replace

from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.model.activations import Activation
from mlptool_trainer.model.zeros import MEASURED_SAMPLES, ZeroPattern


@dataclass(frozen=True)
class Layer:
    weights: Array  # inputs x outputs
    bias: Array
    activation: Activation
    sum_range: tuple[float, float] | None = None  # lowest and highest weighted sum seen, over all neurons
    zero_share: float = 0.0  # how many of this layer's inputs (raw ones, in the first layer) were zero
    # If trained for Q7 or Q4, or imported so: each output's weights are multiples of its step.
    steps: Array | None = None
    zeros: ZeroPattern | None = None  # `zero_share` in detail; it changes no answer, only the board's speed

    @property
    def inputs(self) -> int:
        return len(self.weights)

    @property
    def outputs(self) -> int:
        return len(self.bias)

    def measured_on(self, inputs: Array, sums: Array, may_reorder: bool) -> "Layer":
        is_zero = inputs == 0
        zeros = ZeroPattern.of(is_zero[spread(len(inputs), MEASURED_SAMPLES)], may_reorder) if is_zero.any() else None
        return replace(
            self, sum_range=(float(sums.min()), float(sums.max())), zero_share=float(is_zero.mean()), zeros=zeros
        )
