"""Time-delay networks for words and other short sounds.

Each batch is varied in the mel bands and not in the readings. Powers add, so that comes to nearly the same, and it
spares a spectrum for every frame of every batch."""

from collections.abc import Sequence

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.sound.sampling import LOW_RATE
from mlptool_trainer.data.windows import sliding_windows
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.composition import SlidingStage
from mlptool_trainer.features.front_end import FrontEnd, encoding_for
from mlptool_trainer.features.stages.spectrum import FRAMES, LOG_STEPS, SpectrumStage
from mlptool_trainer.learning.front_ends.motion import checked_frame
from mlptool_trainer.learning.settings import Settings
from mlptool_trainer.learning.time_delay.recipe import (
    Lottery,
    Recipe,
    frames_of_front_end,
    interpolated,
    reach_of,
    sliding_front_end,
    within,
)

HOP_SECONDS, FRAME, BANDS = 0.016, 256, 24
BATCH_SIZE = 64
# Amid a background, the layers see a second and answer every 128 ms. Without one, they see less, and the mean counts.
LISTENING_SHAPES, CLIP_SHAPES = ((4, 2), (4, 2), (4, 2), (6, 1)), ((4, 2), (4, 2), (4, 1))
LONGEST_SPAN = 12  # of the last layer, for long words
# For a wake word, for several commands, and for clips: the layers' widths, the steps, and the words' share of a batch.
WAKE = (24, 32, 40, 40), 6000, 0.15
COMMANDS = (32, 48, 64, 64), 14_000, 0.55
CLIPS = (32, 48, 64), 6000, 1.0
AMPLE_WINDOWS, LEAST_STEPS = 3000, 0.1  # fewer windows to learn from take fewer steps, down to this share
CUT_SHARE = 0.03  # of a batch: words that are only entering or leaving the window, and so are background
LAG = 0.2, 0.55  # seconds from a word's end to the window's, which sets how soon it is reported
WORD_FRAMES, WORD_RANGE = 24, 25  # a word's loudness is that of its loudest frames; it ends so many decibels below

STRETCH, PITCH, BEND = 0.2, 0.05, 1  # either way; the last in frames
LEVEL, TILT, COLOUR = 18, 5, 1  # decibels either way
MIXED_SHARE, SIGNAL_TO_NOISE = 0.8, (2, 42)  # decibels
NOISE_BY_LENGTH = 0.3  # a recording is mixed in by this power of its length: many short noises outweigh one long talk
HISS_SLOPES = -15, -9, -3, 0, 3  # decibels from the middle band to the top one, of the noises that stand in


def sound_recipe(data: Dataset, settings: Settings, earlier: FrontEnd | None = None) -> Recipe:
    (_, window, channels), rate = data.readings.shape, round(data.sample_format.rate or LOW_RATE)
    encoding = earlier.encoding if earlier else encoding_for(data.readings)
    frames = frames_of_front_end(earlier) if earlier else _frames(window, channels, rate, settings)
    spectrum, is_background = frames.per_frame, np.isin(data.y.astype(str), data.sample_format.background)
    assert isinstance(spectrum, SpectrumStage)

    def powers_of(readings: Array) -> Array:
        cut = sliding_windows(encoding.encode(readings), spectrum.frame, frames.hop)
        return _powers(np.vstack([spectrum.run(cut[rows]) for rows in row_blocks(*cut.shape)]))

    rows = np.flatnonzero(~is_background)
    if not len(rows):
        raise MlptoolError("every class is background, so there is nothing to listen for")
    levels = np.vstack([frames.run(encoding.encode(data.x[rows[block]])) for block in row_blocks(len(rows), window)])
    words = _Words(_powers(levels).reshape(len(rows), frames.frames, -1), rows, data.class_numbers()[rows])
    widths: tuple[int, ...]
    pooling: tuple[str, ...]
    if is_background.any():
        widths, steps, share = COMMANDS if len(np.unique(data.y[rows])) > 1 else WAKE
        shapes, pooling = _listening_shapes(data, words, frames, rate), ("max",)
        background = [(powers_of(readings), row) for readings, row in _background(data, is_background)]
    else:
        (widths, steps, share), shapes, pooling = CLIPS, within(CLIP_SHAPES, frames.frames), ("mean", "max")
        background = [(hiss, 0) for hiss in _hisses(spectrum, frames.frames)]
    windows = len(rows) + is_background.any() * sum(len(powers) for powers, _ in background) / frames.frames
    steps = round(steps * np.clip(np.sqrt(windows / AMPLE_WINDOWS), LEAST_STEPS, 1))
    draw = _Sounds(words, background, share, np.array(LAG) * rate / frames.hop, channels)
    description = f"{spectrum.bands} mel bands of a {spectrum.frame}-point spectrum"
    front_end = earlier or sliding_front_end(data, encoding, frames, draw, description)
    return Recipe(front_end, draw, shapes, widths, pooling, BATCH_SIZE, steps, 0.1 * (share == 1))


def _frames(window: int, channels: int, rate: int, settings: Settings) -> SlidingStage:
    hop = 2 ** round(np.log2(HOP_SECONDS * rate))
    longest = min(max(FRAME, hop), max(2 * hop, FRAMES[0]), window // 2)
    usual = max((each for each in FRAMES if each <= longest), default=FRAMES[0])
    frame = checked_frame(settings.frame or usual, window, settings.bands)
    spectrum = SpectrumStage.of(frame, channels, settings.bands or min(BANDS, frame // 4), "mel", rate)
    return SlidingStage(spectrum, window, channels, max(hop, 1))


def _listening_shapes(data: Dataset, words: "_Words", frames: SlidingStage, rate: int) -> tuple[tuple[int, int], ...]:
    """The last layer grows until the network sees nearly every word whole."""
    *first, (span, stride) = LISTENING_SHAPES
    needed = np.quantile(words.ends - words.starts, 0.75)
    while reach_of((*first, (span, stride))) < needed and span < LONGEST_SPAN:
        span += 1
    shapes = within((*first, (span, stride)), frames.frames)
    labels = data.y[words.rows]
    for label in np.unique(labels) if data.sample_format.has_words else ():
        length, reach = np.median((words.ends - words.starts)[labels == label]), reach_of(shapes)
        if reach < length < 0.9 * frames.frames:  # what fills the window is a steady sound
            raise MlptoolError(
                f"{label} lasts about {length * frames.hop / rate:.1f} s, and the network can see "
                f"{reach * frames.hop / rate:.1f} s; record a shorter phrase"
            )
    return shapes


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
    return [_powers(spectrum.run(white)) * _ratios(slope * places) for slope in HISS_SLOPES]


class _Words:
    """The power in each band of each frame of their clips, and where in a clip its word lies."""

    def __init__(self, powers: Array, rows: Array, classes: Array) -> None:
        self.powers, self.rows, self.frames = powers.reshape(-1, powers.shape[2]), rows, powers.shape[1]
        self.lottery, totals = Lottery(1 / np.bincount(classes)[classes]), powers.sum(axis=2)
        self.loudness = np.sort(totals, axis=1)[:, -WORD_FRAMES:].mean(axis=1)
        floors = np.maximum(4 * np.quantile(totals, 0.2, axis=1), self.loudness * _ratios(np.array(-WORD_RANGE)))
        reached = np.sqrt(np.maximum(totals - floors[:, None], 0)).cumsum(axis=1)
        self.starts, self.ends = ((reached < share * reached[:, -1:]).sum(axis=1) for share in (0.01, 0.99))
        self.ends[reached[:, -1] == 0] = self.frames  # nothing stands out of a steady sound


class _Sounds:
    """Words that are faster or slower, higher or lower, coloured, louder or softer, and mixed with the background."""

    def __init__(
        self, words: _Words, background: Sequence[tuple[Array, int]], share: float, lags: Array, channels: int
    ) -> None:
        self._words, self._share, self._lags, self._channels = words, share, lags, channels
        self._background, self._rows = np.vstack([each for each, _ in background]), np.array([r for _, r in background])
        self._lengths = np.array([len(each) for each, _ in background])
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._as_sound, self._as_noise = Lottery(self._lengths), Lottery(self._lengths**NOISE_BY_LENGTH)
        self._bands = np.linspace(0, 1, words.powers.shape[1] // channels, dtype=np.float32)

    def __call__(self, size: int, random: np.random.Generator) -> tuple[Array, Array]:
        words, whole = self._words, max(round(size * self._share), 1)
        picks = words.lottery(min(whole + round(size * CUT_SHARE), size), random)
        firsts, others = picks * words.frames, self._as_sound(size - whole, random)
        places = firsts[:, None] + self._places(picks, whole, random)
        x = interpolated(words.powers, places, firsts, firsts + words.frames - 1)
        x = np.concatenate([x, self._stretches(others[len(picks) - whole :], random)])
        loudness = np.append(words.loudness[picks], x[len(picks) :].sum(axis=(1, 2)) / words.frames)
        x = (x.reshape(size, -1, len(self._bands)) @ self._pitches(size, random)).reshape(x.shape)
        noise = self._stretches(self._as_noise(size, random), random)
        wanted = loudness / _ratios(random.uniform(*SIGNAL_TO_NOISE, size)) * (random.random(size) < MIXED_SHARE)
        noise *= (wanted / (noise.reshape(size, -1).sum(axis=1) / words.frames + 1)).astype(np.float32)[:, None, None]
        x += noise
        x *= np.tile(self._gains(size, random), self._channels)[:, None]
        x += 1
        return LOG_STEPS * np.log2(x, out=x), np.append(words.rows[picks[:whole]], self._rows[others])

    def _places(self, picks: Array, whole: int, random: np.random.Generator) -> Array:
        """In each clip, the frames that its window shows. After the first so many, the window cuts the word."""
        count, frames = len(picks), self._words.frames
        starts, ends = self._words.starts[picks], self._words.ends[picks]
        speeds = random.uniform(1 - STRETCH, 1 + STRETCH, count)
        room = np.maximum(frames * speeds - (ends - starts), 0)
        lags = (
            random.uniform(self._lags[0], self._lags[1], count) * speeds
            if self._share < 1
            else random.random(count) * room
        )
        last = ends + np.minimum(lags, room)
        inside = starts + (ends - starts) * random.uniform(0.3, 0.7, count)
        cut = np.where(room > frames / 4, inside, -frames) + (frames - 1) * speeds * (random.random(count) < 0.5)
        last[whole:] = cut[whole:]
        bends = np.sin(np.arange(frames) * random.uniform(0.05, 0.2, (count, 1)) + random.uniform(0, 7, (count, 1)))
        return np.asarray(last[:, None] - speeds[:, None] * np.arange(frames)[::-1] + BEND * bends)

    def _stretches(self, recordings: Array, random: np.random.Generator) -> Array:
        """From anywhere in each. One that is shorter than the window runs on into the next."""
        spare = np.maximum(self._lengths[recordings] - self._words.frames, 0)
        firsts = self._starts[recordings] + random.integers(spare + 1)
        return np.asarray(self._background.take(firsts[:, None] + np.arange(self._words.frames), axis=0, mode="wrap"))

    def _pitches(self, count: int, random: np.random.Generator) -> Array:
        """Another voice. A ratio of frequencies moves the high bands alike, and the lowest hardly at all."""
        moves = random.uniform(-PITCH, PITCH, (count, 1)) / 2 * np.minimum(3 * self._bands, 1)
        sources = np.clip(self._bands + moves, 0, 1).astype(np.float32)
        return np.asarray(np.maximum(1 - np.abs(sources[:, None] - self._bands[:, None]) * (len(self._bands) - 1), 0))

    def _gains(self, count: int, random: np.random.Generator) -> Array:
        """Without a background, half keep their level, so that it can tell classes apart if nothing else does."""
        levels = random.uniform(-LEVEL, LEVEL, (count, 1)) * (
            random.random((count, 1)) < (1 if self._share < 1 else 0.5)
        )
        tilts, waves = random.uniform(-TILT, TILT, (count, 1)) * (2 * self._bands - 1), np.arange(1, 5)[:, None]
        colours = random.normal(0, COLOUR, (count, 4)) @ np.cos(
            np.pi * waves * self._bands + random.uniform(0, 7, (4, 1))
        )
        return _ratios(levels + tilts + colours)


def _powers(levels: Array) -> Array:
    return np.asarray(np.exp2(levels / np.float32(LOG_STEPS)) - 1)


def _ratios(decibels: Array) -> Array:
    return np.asarray(10 ** (decibels / 10), np.float32)
