"""What an imported network does not know: how large its inputs and its sums can be."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mlptool_trainer.arrays import Array, numbers, samples_of_length, spread
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.importing.draft import Draft
from mlptool_trainer.importing.finishing import Imported
from mlptool_trainer.learning.scaling import FeatureStatistics
from mlptool_trainer.model.float_model import Model

PROBE_VALUES = 1 << 22
SCALE_ROUNDING = 0.01  # a float32 scale of 1/255 gives a range that ends just above 255
FEW_SAMPLES = 100  # fewer do not show how large the sums can get

InputRange = tuple[ArrayLike, ArrayLike]  # each end is one number, or one per feature or per column of a window


def with_ranges(
    bare: Imported,
    draft: Draft,
    x: ArrayLike | None,
    input_range: InputRange | None,
    whole_inputs: bool = False,
) -> Imported:
    """Takes the ranges from what is stated, else from samples, else from the file."""
    model, samples = bare.model, None
    if x is not None:
        samples = samples_of_length(x, model.sample_length).reshape(-1, model.sample_length)
        if not len(samples):
            raise MlptoolError("there are no samples to take the input ranges from")
        if draft.stored_inputs and input_range is None:
            _check_within_stored_range(samples, model)
        columns = FeatureStatistics.of(samples, model.sample_format.window)
        model = replace(model, input_low=columns.low, input_high=columns.high, whole_inputs=columns.whole)
        source = f"from {len(samples):,} samples"
    if input_range is not None:
        low, high = _ends(input_range, model.sample_length)
        if samples is not None and ((model.input_low < low).any() or (model.input_high > high).any()):
            raise MlptoolError(
                f"the samples run from {samples.min():g} to {samples.max():g}, outside the input range; "
                "if the network was trained on scaled samples, say how with --normalize"
            )
        model, source = replace(model, input_low=low, input_high=high), "as stated"
    elif samples is None and draft.stored_inputs:
        source = "from the file's own input scale"
    elif samples is None:
        if draft.scaler_range is None:
            raise MlptoolError(
                "the network does not say how large its inputs are; give samples with --data (x= in Python), "
                "or their range with --input-range LOW,HIGH (input_range=)"
            )
        source = f"from the network's own scaler ({draft.scaler_note}); --data or --input-range is more exact"
    if whole_inputs:
        if samples is not None and not model.whole_inputs:
            raise MlptoolError("the inputs are said to be whole numbers, but the samples have fractions")
        low, high = np.floor(model.input_low + SCALE_ROUNDING), np.ceil(model.input_high - SCALE_ROUNDING)
        model = replace(model, input_low=low, input_high=high, whole_inputs=True)
    pixels = model.sample_format.image_shape is not None or (samples is not None and samples.dtype == np.uint8)
    in_a_byte = model.input_low.min() >= 0 and model.input_high.max() <= 255
    # A stated range of whole numbers is taken to bound all later samples too.
    is_stated = input_range is not None or (samples is None and draft.stored_inputs is not None)
    model = replace(model, byte_inputs=bool(model.whole_inputs and in_a_byte and (pixels or is_stated)))
    with np.errstate(all="ignore"):
        model = model.measured_on(probe_samples(model) if samples is None else samples)
        if samples is None and input_range is None:  # what the file's quantizer saw is closer to the truth
            pairs = zip(model.layers, bare.model.layers, strict=True)
            layers = (replace(layer, sum_range=stated.sum_range or layer.sum_range) for layer, stated in pairs)
            model = replace(model, layers=tuple(layers))
        if samples is not None and (input_range is not None or len(samples) < FEW_SAMPLES):
            model = _widened(model, model.measured_on(probe_samples(model)))
    if not model.is_sound():
        raise MlptoolError("the network's sums overflow on inputs in this range")
    note = f"Inputs run from {model.input_low.min():g} to {model.input_high.max():g}, {source}."
    return Imported(model, (*bare.notes, note))


def _check_within_stored_range(samples: Array, model: Model) -> None:
    """The file itself would cut such samples off, so they cannot be what it was made for."""
    margin, some = (model.input_high - model.input_low) / 2, samples[spread(len(samples), FEW_SAMPLES)]
    if ((some < model.input_low - margin) | (some > model.input_high + margin)).any(axis=1).mean() > 0.5:
        raise MlptoolError(
            f"the samples run from {samples.min():g} to {samples.max():g}, but the file was quantized for "
            f"{model.input_low.min():g} to {model.input_high.max():g}; say how they were scaled with --normalize"
        )


def _widened(model: Model, other: Model) -> Model:
    layers = []
    for layer, twin in zip(model.layers, other.layers, strict=True):
        ends = (*(layer.sum_range or ()), *(twin.sum_range or ()))
        layers.append(replace(layer, sum_range=(min(ends), max(ends))))
    return replace(model, layers=tuple(layers))


def _ends(input_range: InputRange, inputs: int) -> tuple[Array, Array]:
    try:
        ends = [numbers(end, "input_range").ravel() for end in input_range]
        low, high = (np.tile(end, inputs // len(end)).astype(np.float64).reshape(inputs) for end in ends)
    except (ValueError, TypeError, ZeroDivisionError) as error:
        raise MlptoolError(
            f"input_range needs a low and a high end, each one number or one per column, for {inputs} inputs"
        ) from error
    if (low > high).any() or (low == high).all():
        raise MlptoolError("the input range's low end must be below its high end")
    return low, high


def probe_samples(model: Model) -> Array:
    """Stand-ins for real samples, inside the input range.

    Real samples line up with the weights far better than random ones do, so the corners of the range that
    line up best are among them. Otherwise the ranges of the sums would come out too narrow.
    """
    random, inputs = np.random.default_rng(0), model.sample_length
    count = min(max(PROBE_VALUES // inputs // 3, 1), 1000)
    reach = np.vstack([random.random((count, inputs)), random.random((count, inputs)) < random.random((count, 1))])
    aligned, influence = [], None
    for layer in model.layers:
        influence = layer.weights * model.input_scale[:, None] if influence is None else influence @ layer.weights
        influence = influence / max(np.abs(influence).max(), 1e-300)
        aligned.append(influence.T[: count // len(model.layers) + 1] > 0)
    corners = np.vstack(aligned)
    return np.asarray(model.input_low + np.vstack([reach, corners, ~corners]) * (model.input_high - model.input_low))
