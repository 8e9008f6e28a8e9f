"""Time-delay networks for words and other short sounds."""

import math
import statistics
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.sound.clips import event_length
from mlptool_trainer.data.sound.sampling import LOW_RATE
from mlptool_trainer.data.windows import sliding_windows
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.composition import SlidingStage
from mlptool_trainer.features.front_end import FrontEnd, encoding_for
from mlptool_trainer.features.stages.spectrum import FRAMES, SpectrumStage
from mlptool_trainer.learning.front_ends.motion import checked_frame
from mlptool_trainer.learning.settings import Settings
from mlptool_trainer.learning.time_delay.recipe import (
    Recipe,
    Shape,
    frames_of_front_end,
    reach_of,
    sliding_front_end,
    within,
)
from mlptool_trainer.learning.time_delay.sound_batches import SoundBatches, Sounds, Words, powers_of
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.wording import printable

BATCH_SIZE = 64
FRAME = 256  # readings, where the hop is no longer
SMOOTHING = 0.1  # among several words, where it spares a third of the misses in noise
LONGEST_SPAN = 12  # of the last layer, for long words
STEADY = 0.9  # of the window: a sound that fills it is no word
AMPLE_WINDOWS, LEAST_STEPS = 1000, 0.05  # fewer windows to learn from take fewer steps, down to this share


class Hyperparameters(NamedTuple):
    hop_seconds: float
    bands: int
    shapes: tuple[Shape, ...]
    widths: tuple[int, ...]
    steps: int
    word_share: float  # of a batch


# Amid a background, the layers see a second and answer every 128 ms. A wake word, with its few examples, does better
# on coarse frames; words that must be told from each other need the finer ones.
WAKE = Hyperparameters(0.032, 20, ((4, 2), (4, 2), (3, 1), (7, 1)), (24, 32, 40, 40), 15_000, 0.17)
COMMANDS = Hyperparameters(0.016, 24, ((4, 2), (4, 2), (4, 2), (6, 1)), (32, 48, 64, 64), 14_000, 0.55)
# Without a background, they see less, and the mean over time counts too.
CLIPS = Hyperparameters(0.016, 24, ((4, 2), (4, 2), (4, 1)), (32, 48, 64), 8000, 1.0)


def sound_recipe(data: Dataset, settings: Settings, earlier: FrontEnd | None = None) -> Recipe:
    (_, window, channels), rate = data.readings.shape, round(data.sample_format.rate or LOW_RATE)
    is_background = np.isin(data.y.astype(str), data.sample_format.background)
    rows = np.flatnonzero(~is_background)
    if not len(rows):
        raise MlptoolError("every class is background, so there is nothing to listen for")
    defaults = CLIPS if not is_background.any() else COMMANDS if len(np.unique(data.y[rows])) > 1 else WAKE
    encoding = earlier.encoding if earlier else encoding_for(data.readings)
    frames = frames_of_front_end(earlier) if earlier else _frames(defaults, window, channels, rate, settings)
    spectrum = frames.per_frame
    assert isinstance(spectrum, SpectrumStage)

    def frames_in(readings: Array) -> Array:
        cut = sliding_windows(encoding.encode(readings), spectrum.frame, frames.hop)
        return powers_of(np.vstack([spectrum.run(cut[rows]) for rows in row_blocks(*cut.shape)]))

    levels = np.vstack([frames.run(encoding.encode(data.x[rows[block]])) for block in row_blocks(len(rows), window)])
    powers = powers_of(levels).reshape(len(rows), frames.frames, -1)
    words = Words(powers, rows, data.class_numbers()[rows], rate / frames.hop)
    pooling: tuple[str, ...]
    if is_background.any():
        shapes, pooling = _listening_shapes(defaults, words, frames), ("max",)
        sounds, labelled = zip(*_background(data, is_background), strict=True)
        background = Sounds([*map(frames_in, sounds)], labelled)
        windows = len(rows) + sum(map(len, sounds)) / window
    else:
        shapes, pooling = within(defaults.shapes, frames.frames), ("mean", "max")
        background, windows = None, len(rows)
    steps = round(defaults.steps * np.clip((windows / AMPLE_WINDOWS) ** 0.7, LEAST_STEPS, 1))
    white = np.random.default_rng(0).normal(0, 1000, (8 * frames.frames, spectrum.inputs)).astype(np.int16)
    draw = SoundBatches(words, background, Sounds([powers_of(spectrum.run(white))]), defaults.word_share, channels)
    description = f"{spectrum.bands} mel bands of a {spectrum.frame}-point spectrum"
    front_end = earlier or sliding_front_end(data, encoding, frames, draw, description)
    smoothing = SMOOTHING * (words.class_count > 1)
    return Recipe(front_end, draw, shapes, defaults.widths, pooling, BATCH_SIZE, steps, smoothing)


def _frames(defaults: Hyperparameters, window: int, channels: int, rate: int, settings: Settings) -> SlidingStage:
    hop = 2 ** round(np.log2(defaults.hop_seconds * rate))
    longest = min(max(FRAME, hop), max(2 * hop, FRAMES[0]), window // 2)
    usual = max((each for each in FRAMES if each <= longest), default=FRAMES[0])
    frame = checked_frame(settings.frame or usual, window, settings.bands)
    spectrum = SpectrumStage.of(frame, channels, settings.bands or min(defaults.bands, frame // 4), "mel", rate)
    return SlidingStage(spectrum, window, channels, max(hop, 1))


def _listening_shapes(defaults: Hyperparameters, words: Words, frames: SlidingStage) -> tuple[Shape, ...]:
    """The last layer grows until the network sees nearly every word whole."""
    *first, (span, stride) = defaults.shapes
    lengths = words.ends - words.starts
    lengths = lengths * (lengths < STEADY * frames.frames)
    while reach_of((*first, (span, stride))) < lengths.max() and span < LONGEST_SPAN:
        span += 1
    return within((*first, (span, stride)), frames.frames)


def too_long_words(model: Model, data: Dataset) -> list[str]:
    """A line for each class whose words last longer than the model can see at once."""
    form, seen = data.sample_format, data.sample_format.window
    if not (form.is_sound and form.background):
        return []
    if model.time_delay and model.front_end:
        shapes = tuple(zip(model.time_delay.spans, model.time_delay.strides, strict=True))
        seen = reach_of(shapes) * frames_of_front_end(model.front_end).hop
    lengths = defaultdict(list)
    for recording in data.whole_recordings():
        for start, stop, label in (span for span in recording.spans if str(span.label) not in form.background):
            lengths[str(label)].append(event_length(recording.readings[start:stop, 0], form.sound_rate))
    return [
        f"{printable(label)} lasts about {usual / form.sound_rate:.1f} s, and the network sees only "
        f"{seen / form.sound_rate:.1f} s at once, so a part of it may set it off. A shorter phrase is safer."
        for label, own in lengths.items()
        if seen < (usual := statistics.median_low(own)) < math.inf  # a steady sound has no end
    ]


def _background(data: Dataset, is_background: Array) -> list[tuple[Array, int]]:
    """Its stretches at their whole length, each with the row of a sample that has its label."""
    rows = np.flatnonzero(is_background)
    row_of = dict(zip(data.y[rows].tolist(), rows.tolist(), strict=True))
    spans = ((each.readings[a:b], label) for each in data.whole_recordings() for a, b, label in each.spans)
    whole = [(sound, row_of[label]) for sound, label in spans if label in row_of and len(sound) >= FRAMES[-1]]
    return whole or [(data.readings[row], row) for row in rows.tolist()]
