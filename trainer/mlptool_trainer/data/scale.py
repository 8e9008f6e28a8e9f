"""The size of readings: other units than a model has learned, and more digits than a board's floats hold."""

import math
from dataclasses import replace

import numpy as np

from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.model.sample_format import SampleFormat, Spread
from mlptool_trainer.wording import listed, quoted

_FAR = 2  # times larger or smaller
_MEASURED_SAMPLES = 2000
_MOST_CHANNELS = 64  # more are measured as one
_AXES = 3

_NOTICEABLE = 0.002  # rounding, as a share of a column's standard deviation
_MOST_NAMED = 12


def measure_magnitudes(dataset: Dataset) -> tuple[Spread, ...]:
    """For each sensor, the least, the median and the most of two measures of a sample: first the root mean square of
    every sensor, and then the size of its mean. Pictures, drawings and sound have no units."""
    form = dataset.sample_format
    if form.image_shape or form.is_drawing or form.is_sound:
        return ()
    readings = dataset.readings[spread(len(dataset.x), _MEASURED_SAMPLES)].astype(np.float64)
    powers = np.hstack([np.square(readings).mean(axis=1), np.square(readings.mean(axis=1))])
    powers = powers.reshape(len(readings), -1, _channels_each(form, readings.shape[2]))
    quantiles = np.quantile(np.sqrt(powers.mean(axis=2)), (0, 0.5, 1), axis=0)
    return tuple(Spread(*each) for each in quantiles.T.tolist())


def units_note(dataset: Dataset, has_every_class: bool = False) -> str | None:
    """`dataset` has a model's format. Only if it has every class must it be like all the training data together."""
    form = dataset.sample_format
    if not form.magnitudes or not len(dataset.x) or len(new := measure_magnitudes(dataset)) != len(form.magnitudes):
        return None
    old_low, old, old_high, _, typical, high = _columns(form.magnitudes, new)
    with np.errstate(all="ignore"):
        factors, top_factors, steadiness = typical / old, high / old_high, old_low / old_high
    is_outside = (typical > _FAR * old_high) | (typical * _FAR < old_low)
    is_shifted = (np.minimum(factors, top_factors) > _FAR**2) | (np.maximum(factors, top_factors) * _FAR**2 < 1)
    sensors = len(factors) // 2
    is_far = (is_outside | (is_shifted & has_every_class)) & (typical > 0) & (old > 0)
    is_far[sensors:] &= is_far[:sensors]  # a mean that has moved by itself is an offset
    if not len(far := np.flatnonzero(is_far)):
        return None
    factor = float(factors[far[steadiness[far].argmax()]])  # as of gravity, which is the same whatever the class
    alike = np.unique(far[np.abs(np.log(factors[far] / factor)) < np.log(_FAR**2)] % sensors)
    each = _channels_each(form, dataset.readings.shape[2])
    names = [
        form.columns[c] if form.columns else f"channel {c + 1}" for s in alike for c in range(s * each, (s + 1) * each)
    ]
    which = "" if len(alike) == sensors else f" of {listed(names, 6)}"
    amount = f"{float(f'{factor:.2g}'):,g} times" + (f" (1/{float(f'{1 / factor:.2g}'):,g})" if factor < 1 else "")
    return (
        f"The readings{which} are about {amount} those of training. Other units are the likely cause, such as g and "
        "m/s², or another range of the sensor; give the model the units that it has learned."
    )


def _columns(*spreads: tuple[Spread, ...]) -> Array:
    return np.vstack([np.array([(each.low, each.typical, each.high) for each in own]).T for own in spreads])


def _channels_each(form: SampleFormat, channels: int) -> int:
    """Three axes are measured together, since turning a sensor moves gravity from one to another."""
    if channels > _MOST_CHANNELS:
        return channels
    return _AXES if form.window > 1 and channels % _AXES == 0 else 1


def coarse_channels(dataset: Dataset) -> Array:
    """The columns that vary so little beside their size that a board's 32-bit floats change them noticeably."""
    if np.can_cast(dataset.x.dtype, np.float32):
        return np.empty(0, np.intp)
    readings = dataset.readings[spread(len(dataset.x), _MEASURED_SAMPLES)].astype(np.float64)
    errors = np.abs(readings.astype(np.float32) - readings).max(axis=(0, 1))
    varies = np.ptp(readings, axis=(0, 1)) > 0
    return np.flatnonzero(varies & (errors > _NOTICEABLE * readings.std(axis=(0, 1))))


def rounded(dataset: Dataset, channels: Array) -> Dataset:
    if not len(channels):
        return dataset
    readings = dataset.readings.astype(np.float64)
    readings[..., channels] = readings[..., channels].astype(np.float32)
    return replace(dataset, x=readings.reshape(dataset.x.shape))


def rounding_notes(dataset: Dataset, channels: Array) -> list[str]:
    if not len(channels):
        return []
    names, advice = dataset.sample_format.columns, []
    for channel in channels:
        values = dataset.readings[..., channel]
        offset = round(float(values.min()), -math.ceil(math.log10(np.ptp(values))))  # a round number near them all
        advice.append(f"{offset:.15g} from {quoted(names[channel]) if names else f'feature {channel + 1}'}")
    return [
        "A board's floats have about seven digits, so some readings were rounded as it will round them. "
        f"To keep their detail, subtract as you log: {', '.join(advice[:_MOST_NAMED])}."
    ]
