"""Wild readings, such as an error code in a sensor's log. One of them would set the scale, and flatten all others."""

from collections.abc import Callable

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.wording import counted, quoted

GAP = 20  # a wild reading lies this many times further out than any other. A heavy tail has no such gap
MOST_WILD = 0.1  # of a class's samples; more are what that class looks like


def without_glitches(data: Dataset, say: Callable[[str], None]) -> Dataset:
    form = data.sample_format
    if form.image_shape or form.is_sound or data.x.itemsize == 1:
        return data
    classes, kept = data.class_numbers(), np.ones(len(data.x), bool)
    for channel, readings in enumerate(np.moveaxis(data.readings, 2, 0)):
        low, high = readings.min(axis=1).astype(np.float64), readings.max(axis=1).astype(np.float64)
        middle = np.median(low + high) / 2
        reaches = np.maximum(high - middle, middle - low)
        is_wild = _beyond_a_gap(reaches)
        if is_wild.any() and (np.bincount(classes, is_wild) <= MOST_WILD * np.bincount(classes)).all():
            kept &= ~is_wild
            row = int(reaches.argmax())
            value = high[row] if high[row] - middle >= middle - low[row] else low[row]
            name = quoted(form.columns[channel]) if form.columns else f"channel {channel + 1}"
            say(
                f"Left out {counted(int(is_wild.sum()), 'sample')} with a wild reading of {name}, "
                f"such as {value:.10g} in {data.place(row) or f'sample {row + 1:,}'}."
            )
    return data if kept.all() else data.take(kept)


def _beyond_a_gap(reaches: Array) -> Array:
    farthest = np.sort(reaches)[-int(MOST_WILD * len(reaches)) - 1 :]
    gaps = np.flatnonzero((farthest[1:] > GAP * farthest[:-1]) & (farthest[:-1] > 0))
    return np.asarray(reaches > (farthest[gaps[0]] if len(gaps) else np.inf))
