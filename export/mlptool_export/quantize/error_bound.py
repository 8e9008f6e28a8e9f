"""A proven bound on how far the integer model's outputs can be from the float model's.

It holds, in exact arithmetic, for every input within the ranges that the model states. Each neuron's error is
carried forward as an interval, beside the range of its integer output."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

import numpy as np
from numpy.typing import ArrayLike

from mlptool_export.program.dense import DenseStage, sum_bounds
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.quantize.quantizer import float_layers, output_bounds
from mlptool_trainer.arrays import Array
from mlptool_trainer.model.activations import Activation, Shape
from mlptool_trainer.model.contents import Layer

FLOAT32_ROUNDING = 2.0**-22  # covers the roundings of one value in `encode`


@dataclass(frozen=True)
class ErrorBound:
    values: Array | None  # for each output, in the units of `model.outputs`
    obstacle: str = ""  # why there is none


def bound_text(bounds: ArrayLike, spans: ArrayLike) -> str:
    """One figure that holds for all of these outputs. Outputs with spans of their own only have a share in common."""
    share = f"{_rounded_up(100 * np.max(np.divide(bounds, spans)))}%"
    if np.ptp(spans):
        return f"{share} of each output's span"
    return f"{_rounded_up(np.max(bounds))} ({share} of the output span)"


def _rounded_up(value: float) -> str:
    return f"{Context(prec=3, rounding=ROUND_CEILING).create_decimal(str(value)):,f}"


def error_bound(fixed: FixedModel) -> ErrorBound:
    """The float model sees the same integer features, so only the network adds an error."""
    if fixed.distance:
        return ErrorBound(None, "the score for distance is not covered")
    if fixed.model.time_delay:
        return ErrorBound(None, "time-delay layers are not covered")
    fixed = fixed.network
    model, encoding = fixed.model, fixed.encoding
    if fixed.layers != fixed.stages:
        return ErrorBound(None, "only dense layers are covered")
    low, high = (encoding.encode(end).astype(np.int64) for end in (model.input_low, model.input_high))
    largest = np.maximum(np.abs(model.input_low), np.abs(model.input_high))
    error = np.zeros(len(low)) if encoding.is_raw else 0.5 + FLOAT32_ROUNDING * 2 * largest * encoding.gain
    step = 1.0
    for number, (exact, layer) in enumerate(zip(float_layers(model, encoding), fixed.layers, strict=True), 1):
        if exact.activation.steepest == math.inf:
            return ErrorBound(None, f"layer {number} has a threshold, which the smallest error can flip")
        levels = layer.rescale(np.array(sum_bounds(layer.weights, layer.bias, low, high), np.int64))
        activation_error = _activation_error(layer, exact.activation, int(levels.min()), int(levels.max()))
        if activation_error is None:
            return ErrorBound(None, f"layer {number} saturates for some inputs far from the training data")
        sum_error = _sum_error(layer, exact, step, low, high) + error @ np.abs(exact.weights)
        error = exact.activation.steepest * sum_error + activation_error
        (low, high), step = output_bounds(layer, low, high), layer.step
        if exact.activation.kind.shape is Shape.STRAIGHT:  # within a clamp, errors cannot grow without end
            lowest, highest = exact.activation(np.array([-math.inf, math.inf]))
            error = np.minimum(error, np.maximum(high * step - lowest, highest - low * step))
    return ErrorBound(error * np.abs(fixed.score_scale) / step)


def _level_step(layer: DenseStage) -> float:
    """What one unit is worth after the shifts."""
    gain = 1 if layer.gains is None else layer.gains[0] / 2**layer.gain_shift
    return float(layer.sum_steps[0] / gain * 2**layer.shift)


def _sum_error(layer: DenseStage, exact: Layer, input_step: float, low: Array, high: Array) -> Array:
    """From rounding the weights and the bias, and from what the shifts drop."""
    weights = layer.weights * layer.sum_steps - exact.weights * input_step
    below, above = sum_bounds(weights, layer.bias * layer.sum_steps - exact.bias, low, high)
    dropped = _level_step(layer) * (1 - 2.0**-layer.shift) + layer.sum_steps * (2**layer.gain_shift - 1)
    return np.asarray(np.maximum(above, dropped - below))


def _activation_error(layer: DenseStage, activation: Activation, lowest: int, highest: int) -> float | None:
    """Tries every level in reach; past the clamp, the two ends and the function's turning point will do."""
    turn = math.floor(activation.kind.turns_at / _level_step(layer))
    extremes = np.clip([lowest, highest, turn, turn + 1], lowest, highest)
    inside = np.arange(max(lowest, layer.low), min(highest, layer.high) + 1)
    levels = np.concatenate([extremes, inside])
    outputs = layer.activate(np.clip(levels, layer.low, layer.high)) * layer.step
    errors = np.abs(outputs - activation(levels * _level_step(layer)))
    flat = activation.flat_beyond <= (layer.high + 1) * _level_step(layer) * 1.001
    beyond, within = np.split(errors, [len(extremes)])
    return float(errors.max()) if flat or beyond.max() <= max(within.max(initial=0), layer.step) else None
