"""Time-delay networks for words and other short sounds."""

import math
import statistics
from collections import defaultdict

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
    frames_of_front_end,
    reach_of,
    sliding_front_end,
    within,
)
from mlptool_trainer.learning.time_delay.sound_batches import SoundBatches, Words, powers_of, ratios_of
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.wording import printable

HOP_SECONDS, FRAME, BANDS = 0.016, 256, 24
BATCH_SIZE = 64
SMOOTHING = 0.1  # among several words, where it spares a third of the misses in noise
# Amid a background, the layers see a second and answer every 128 ms. Without one, they see less, and the mean counts.
LISTENING_SHAPES, CLIP_SHAPES = ((4, 2), (4, 2), (4, 2), (6, 1)), ((4, 2), (4, 2), (4, 1))
LONGEST_SPAN = 12  # of the last layer, for long words
STEADY = 0.9  # of the window: a sound that fills it is no word
# For a wake word, for several commands, and for clips: the layers' widths, the steps, and the words' share of a batch.
WAKE = (24, 32, 40, 40), 15_000, 0.15
COMMANDS = (32, 48, 64, 64), 14_000, 0.55
CLIPS = (32, 48, 64), 8000, 1.0
AMPLE_WINDOWS, LEAST_STEPS = 3000, 0.05  # fewer windows to learn from take fewer steps, down to this share
HISS_SLOPES = -15, -9, -3, 0, 3  # decibels from the middle band to the top one, of the noises that stand in


def sound_recipe(data: Dataset, settings: Settings, earlier: FrontEnd | None = None) -> Recipe:
    (_, window, channels), rate = data.readings.shape, round(data.sample_format.rate or LOW_RATE)
    encoding = earlier.encoding if earlier else encoding_for(data.readings)
    frames = frames_of_front_end(earlier) if earlier else _frames(window, channels, rate, settings)
    spectrum, is_background = frames.per_frame, np.isin(data.y.astype(str), data.sample_format.background)
    assert isinstance(spectrum, SpectrumStage)

    def frames_in(readings: Array) -> Array:
        cut = sliding_windows(encoding.encode(readings), spectrum.frame, frames.hop)
        return powers_of(np.vstack([spectrum.run(cut[rows]) for rows in row_blocks(*cut.shape)]))

    rows = np.flatnonzero(~is_background)
    if not len(rows):
        raise MlptoolError("every class is background, so there is nothing to listen for")
    levels = np.vstack([frames.run(encoding.encode(data.x[rows[block]])) for block in row_blocks(len(rows), window)])
    words = Words(powers_of(levels).reshape(len(rows), frames.frames, -1), rows, data.class_numbers()[rows])
    widths: tuple[int, ...]
    pooling: tuple[str, ...]
    if is_background.any():
        widths, steps, share = COMMANDS if len(np.unique(data.y[rows])) > 1 else WAKE
        shapes, pooling = _listening_shapes(words, frames), ("max",)
        background = [(frames_in(readings), row) for readings, row in _background(data, is_background)]
    else:
        (widths, steps, share), shapes, pooling = CLIPS, within(CLIP_SHAPES, frames.frames), ("mean", "max")
        background = [(hiss, 0) for hiss in _hisses(spectrum, frames.frames)]
    windows = len(rows) + is_background.any() * sum(len(powers) for powers, _ in background) / frames.frames
    steps = round(steps * np.clip((windows / AMPLE_WINDOWS) ** 0.7, LEAST_STEPS, 1))
    draw = SoundBatches(words, background, share, rate / frames.hop, channels)
    description = f"{spectrum.bands} mel bands of a {spectrum.frame}-point spectrum"
    front_end = earlier or sliding_front_end(data, encoding, frames, draw, description)
    return Recipe(front_end, draw, shapes, widths, pooling, BATCH_SIZE, steps, SMOOTHING * (words.class_count > 1))


def _frames(window: int, channels: int, rate: int, settings: Settings) -> SlidingStage:
    hop = 2 ** round(np.log2(HOP_SECONDS * rate))
    longest = min(max(FRAME, hop), max(2 * hop, FRAMES[0]), window // 2)
    usual = max((each for each in FRAMES if each <= longest), default=FRAMES[0])
    frame = checked_frame(settings.frame or usual, window, settings.bands)
    spectrum = SpectrumStage.of(frame, channels, settings.bands or min(BANDS, frame // 4), "mel", rate)
    return SlidingStage(spectrum, window, channels, max(hop, 1))


def _listening_shapes(words: Words, frames: SlidingStage) -> tuple[tuple[int, int], ...]:
    """The last layer grows until the network sees nearly every word whole."""
    *first, (span, stride) = LISTENING_SHAPES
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


def _hisses(spectrum: SpectrumStage, frames: int) -> list[Array]:
    white = np.random.default_rng(0).normal(0, 1000, (8 * frames, spectrum.inputs)).astype(np.int16)
    places = np.tile(np.linspace(-1, 1, spectrum.bands), spectrum.channels)
    return [powers_of(spectrum.run(white)) * ratios_of(slope * places) for slope in HISS_SLOPES]
