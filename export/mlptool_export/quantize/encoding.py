"""Choosing a model's input type, and how raw readings are scaled into it."""

import numpy as np

from mlptool_export.program.dense import INT16_MAX, SUM_LIMIT
from mlptool_export.quantize.rounding import heaviest_neuron, keeps_steps, rounding_noise
from mlptool_trainer.arrays import Array
from mlptool_trainer.features.encoding import Encoding
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.formats import NumberFormat

HEADROOM = 8  # values this many times further out than any in training still follow the float model
WIDE_HEADROOM = 4  # the same, where a wide layer leaves few bits to share between inputs and weights
FINE_WEIGHT = 2048  # inputs stay unclamped while the overflow proof leaves the largest weight this many units


def choose_encoding(model: Model, form: NumberFormat) -> Encoding:
    """Whole numbers pass unchanged, unless columns of very different sizes would cost the weights their precision."""
    scaled = _scaled(model, form)
    raw = _raw(model, form)
    if raw is None:
        return scaled
    if keeps_steps(model.layers[0], form):
        return scaled if np.ptp(model.input_scale) else raw  # whichever keeps the trained weights on their grid
    if model.sample_format.image_shape is not None:
        return raw
    return raw if _noise(model, raw, form) <= max(form.tolerance, 2 * _noise(model, scaled, form)) else scaled


def folded_weights(model: Model, gain: Array) -> Array:
    """The first layer's weights as they act on codes."""
    return np.asarray(model.layers[0].weights * (np.asarray(model.input_scale, np.float64) / gain)[:, None])


def _raw(model: Model, form: NumberFormat) -> Encoding | None:
    low, high = float(model.input_low.min()), float(model.input_high.max())
    largest = max(-low, high)
    if not model.whole_inputs or largest > INT16_MAX + 1:
        return None
    centre, gain = np.zeros(model.sample_length, np.float32), np.ones(model.sample_length, np.float32)
    if model.byte_inputs:
        return Encoding(np.dtype("u1"), 0, 1 if (low, high) == (0, 1) else 255, centre, gain)
    if largest * WIDE_HEADROOM > INT16_MAX and largest < INT16_MAX:
        return None  # too little headroom, and no sign that the sensor itself ends at 16 bits
    limit = _input_limit(folded_weights(model, gain), form)
    return _int16(max(limit, int(largest) * WIDE_HEADROOM), centre, gain)


def _scaled(model: Model, form: NumberFormat) -> Encoding:
    low, high = model.input_low.astype(np.float64), model.input_high.astype(np.float64)
    has_zeros = (low <= 0) & (high >= 0)  # they stay zeros, which the kernels skip
    centre = np.where(has_zeros, 0, (low + high) / 2).astype(np.float32)
    scale = np.abs(np.where(model.input_scale == 0, 1, model.input_scale))
    reach = np.where(high > low, np.maximum(high - centre, centre - low), 1 / scale)
    if keeps_steps(model.layers[0], form):
        reach = (reach * scale).max() / scale  # one factor for all features keeps trained weights on their grid
    limit = _input_limit(folded_weights(model, 1 / reach), form)
    levels = limit / (HEADROOM if limit == INT16_MAX else WIDE_HEADROOM)
    return _int16(limit, centre, (levels / reach).astype(np.float32))


def _int16(limit: int, centre: Array, gain: Array) -> Encoding:
    high = min(2 ** limit.bit_length() - 1, INT16_MAX)  # whole bits clamp fastest
    return Encoding(np.dtype("<i2"), -high - 1, high, centre, gain)


def _input_limit(weights: Array, form: NumberFormat) -> int:
    """The largest code: all of int16 if the sums have room, else an even share of their bits."""
    room = SUM_LIMIT / (heaviest_neuron(weights, signed=True, per_output=form.bits < 16) * 1.25)
    if room / INT16_MAX >= min(FINE_WEIGHT, -form.lowest):
        return INT16_MAX
    largest = np.sqrt(2 * room * WIDE_HEADROOM) if form.bits == 16 else room / -form.lowest
    return min(int(2 ** (int(largest).bit_length() - 1)) - 1, INT16_MAX)


def _noise(model: Model, encoding: Encoding, form: NumberFormat) -> float:
    weights = folded_weights(model, encoding.gain)
    load = heaviest_neuron(weights, signed=encoding.low < 0, per_output=False) * encoding.high
    step = np.abs(weights).max() / min(form.highest, SUM_LIMIT / load)
    return rounding_noise(weights, step * form.spacing, (model.input_high - model.input_low) * encoding.gain)
