"""Time-delay networks for a sensor's readings: gestures that were cut out, windows of activities, and labelled logs."""

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.features.composition import SlidingStage
from mlptool_trainer.features.encoding import Encoding
from mlptool_trainer.features.front_end import FrontEnd, encoding_for
from mlptool_trainer.features.stages.average import MOST_FRAMES, AverageStage
from mlptool_trainer.learning.axes import sensor_axes, turned
from mlptool_trainer.learning.settings import Settings
from mlptool_trainer.learning.time_delay.recipe import Lottery, Recipe, interpolated, sliding_front_end, within

POSITIONS = 64  # readings are averaged down to about so many
WINDOW_SHAPES = (5, 2), (4, 2), (4, 1)  # their results are pooled
LOG_SHAPES = (4, 2), (4, 2), (4, 2), (6, 1)  # they see the whole window, and so where in it an event lies
WIDTH, BATCH_SIZE, SMOOTHING = 32, 32, 0.1
WINDOW_STEPS, LOG_STEPS = 2500, 6000
LONGEST_EVENT = 5  # windows; what lasts longer is a state
STRETCH, SIZE = 0.15, 0.2  # either way
SHIFT, BEND = 0.06, 0.04  # of the window
OFFSET, NOISE = 0.1, 0.1  # deviations


def has_events(data: Dataset) -> bool:
    """Whether it comes from logs in which short events lie amid a background."""
    form, spans = (
        data.sample_format,
        [span for each in data.whole_recordings() if each.spans[1:] for span in each.spans],
    )
    lengths = [span.stop - span.start for span in spans if str(span.label) not in form.background]
    return bool(form.background and lengths and np.median(lengths) <= LONGEST_EVENT * form.window)


def motion_recipe(data: Dataset, settings: Settings, earlier: FrontEnd | None = None) -> Recipe:
    _, window, channels = data.readings.shape
    encoding = earlier.encoding if earlier else encoding_for(data.readings)
    together, is_log = min(max(window // POSITIONS, round(window / POSITIONS - 0.25), 1), MOST_FRAMES), has_events(data)
    frames = SlidingStage(AverageStage.over(together, channels), window, channels, together)
    draw = _Windows(data, encoding, together, is_log, settings.turn or 0.0)
    words = "the readings" + f", averaged {together} at a time" * (together > 1)
    front_end = earlier or sliding_front_end(data, encoding, frames, draw, words)
    shapes = within(LOG_SHAPES if is_log else WINDOW_SHAPES, frames.frames)
    pooling, steps = (("max",), LOG_STEPS) if is_log else (("mean", "max"), WINDOW_STEPS)
    return Recipe(front_end, draw, shapes, (WIDTH,) * len(shapes), pooling, BATCH_SIZE, steps, SMOOTHING)


class _Windows:
    """Faster or slower, early or late, larger or smaller, turned, and a little off. Rare classes come more often.

    In a log, a window may lie anywhere, and has the label of its middle."""

    def __init__(self, data: Dataset, encoding: Encoding, together: int, is_log: bool, degrees: float) -> None:
        self._encoding, self._degrees, self._axes = encoding, degrees, sensor_axes(data) if degrees else []
        self._positions, classes = data.sample_format.window // together, data.class_numbers()
        recordings = data.whole_recordings() if is_log else []
        pieces = [_averaged(each, together) for each in [each.readings for each in recordings] or data.readings]
        self._values, ends = np.concatenate(pieces), np.cumsum([len(piece) for piece in pieces])
        starts = np.append(0, ends[:-1])
        if is_log:
            row_of = dict(zip(data.y.tolist(), range(len(classes)), strict=True))
            self._rows = np.full(len(self._values), -1)
            for recording, first in zip(recordings, starts, strict=True):
                for start, stop, label in recording.spans:
                    self._rows[first + start // together : first + stop // together] = row_of.get(label, -1)
            self._middles = np.flatnonzero(self._rows >= 0).astype(float)
            self._rows, owners = self._rows[self._rows >= 0], ends.searchsorted(self._middles, "right")
        else:
            self._middles, self._rows, owners = (starts + ends - 1) / 2, np.arange(len(classes)), np.arange(len(ends))
        self._firsts, self._lasts = starts[owners], ends[owners] - 1
        self._lottery = Lottery(np.bincount(classes[self._rows])[classes[self._rows]] ** -0.5)
        self._centres = self._values.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._deviations = self._values.std(axis=0, dtype=np.float64).astype(np.float32)

    def __call__(self, size: int, random: np.random.Generator) -> tuple[Array, Array]:
        picks, times, waves = self._lottery(size, random), np.linspace(0, 1, self._positions), np.arange(1, 4)
        bends = (random.normal(0, BEND, (size, len(waves))) / waves) @ np.sin(np.pi * waves[:, None] * times)
        times = (times - 0.5) * random.uniform(1 - STRETCH, 1 + STRETCH, (size, 1)) + bends
        places = self._middles[picks, None] + (times + random.uniform(-SHIFT, SHIFT, (size, 1))) * (self._positions - 1)
        x = interpolated(self._values, places, self._firsts[picks], self._lasts[picks])
        each_channel = size, 1, x.shape[2]
        x = (x - self._centres) * random.uniform(1 - SIZE, 1 + SIZE, each_channel).astype(np.float32) + self._centres
        errors = NOISE * random.standard_normal(x.shape, np.float32)
        x += (errors + OFFSET * random.standard_normal(each_channel, np.float32)) * self._deviations
        x = turned(x, self._axes, self._degrees, random) if self._axes else x
        return (x - self._encoding.centre) * self._encoding.gain, self._rows[picks]


def _averaged(readings: Array, together: int) -> Array:
    whole = readings[len(readings) % together :].reshape(-1, together, readings.shape[1])
    return np.asarray(whole.mean(axis=1, dtype=np.float64), np.float32)
