"""Batches of sound that are varied afresh for each step.

They are varied in the mel bands and not in the readings. Powers add, so that comes to nearly the same, and it spares a
spectrum for every frame of every batch."""

from collections.abc import Sequence

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.features.stages.spectrum import LOG_STEPS
from mlptool_trainer.learning.time_delay.recipe import Lottery

# Of a batch: words that are only entering or leaving the window count as background, since they may sound like others.
CUT_SHARE = 0.03
# Of a batch: bits of background between pauses. Without them, any lone syllable would pass for a word.
BURST_SHARE, BURST_LENGTHS, FADE = 0.125, (0.6, 1.4), 10  # in lengths of a word; decibels for each frame
LAG = 0.2, 0.55  # seconds from a word's end to the window's, which sets how soon it is reported
LOUD_SECONDS, WORD_RANGE = 0.4, 25  # a word's loudness is that of its loudest part; it ends so many decibels below

STRETCH, PITCH, BEND = 0.2, 0.05, 1  # either way; the last in frames
MANY_VOICES = 1000  # clips: fewer are varied up to twice as much in pitch, bend and colour
LEVEL, TILT, COLOUR = 18, 5, 2  # decibels either way
# Another voice stresses other parts of a word: a smooth gain over time and bands, of so many cosines along each.
STRESS, STRESS_COSINES = 3.5, 10  # decibels
CONTRAST = 0.2  # either way, of the decibels by which each band lies from the word's loudness

SIGNAL_TO_NOISE = (6, 45)  # decibels
MIXED_SHARE, HISSING_SHARE = 0.7, 0.4  # of a batch: with the background, and with made-up noise
HISS_TILTS = -15, 0  # decibels from the middle band to the top one
NOISE_BY_LENGTH = 0.1  # a recording is mixed in by this power of its length: many short noises outweigh one long talk
BACKWARDS = 0.3  # of the background's stretches, which gives sounds that it lacks


class Words:
    """The power in each band of each frame of their clips, and where in a clip its word lies."""

    def __init__(self, powers: Array, rows: Array, classes: Array, frame_rate: float) -> None:
        self.powers, self.rows, self.frames = powers.reshape(-1, powers.shape[2]), rows, powers.shape[1]
        self.lottery, totals = Lottery(1 / np.bincount(classes)[classes]), powers.sum(axis=2)
        self.class_count, self.frame_rate = len(np.unique(classes)), frame_rate
        self.loudness = loudness_of(totals, frame_rate)
        floors = np.maximum(4 * np.quantile(totals, 0.2, axis=1), self.loudness * ratios_of(np.array(-WORD_RANGE)))
        reached = np.sqrt(np.maximum(totals - floors[:, None], 0)).cumsum(axis=1)
        lengths = np.sum((reached >= 0.01 * reached[:, -1:]) & (reached <= 0.99 * reached[:, -1:]), axis=1) + 1
        # A click or an echo misleads about one clip's length. So each word is taken to be of its class's usual length,
        # and to lie where most of its clip's sound does.
        self.starts, self.ends = np.empty((2, len(rows)), int)
        reached = np.pad(np.sqrt(totals).cumsum(axis=1), ((0, 0), (1, 0)))
        for own in (classes == each for each in np.unique(classes)):
            length = min(int(np.median(lengths[own])), self.frames)
            self.starts[own] = (reached[own, length:] - reached[own, :-length]).argmax(axis=1)
            self.ends[own] = self.starts[own] + length

    def at(self, clips: Array, places: Array) -> Array:
        # Whole frames, since the network would learn to tell interpolated ones from those of the background.
        places = np.clip(np.rint(places), 0, self.frames - 1).astype(np.intp)
        return np.asarray(self.powers.take(clips[:, None] * self.frames + places, axis=0))


class Sounds:
    """Long recordings as the power in each band of each frame, from which stretches are drawn."""

    def __init__(self, recordings: Sequence[Array], rows: Sequence[int] = ()) -> None:
        """`rows` has, for each, a sample with its label."""
        self._powers, self.rows = np.vstack(recordings), np.array(rows, int)
        self._lengths = np.array([len(each) for each in recordings])
        self._starts = np.cumsum(self._lengths) - self._lengths
        self.as_sound, self.as_noise = Lottery(self._lengths), Lottery(self._lengths**NOISE_BY_LENGTH)

    def stretches(self, recordings: Array, frames: int, random: np.random.Generator) -> Array:
        """From anywhere in each. One that is shorter than the stretch runs on into the next."""
        firsts = self._starts[recordings] + random.integers(np.maximum(self._lengths[recordings] - frames, 0) + 1)
        moves = np.arange(frames) * random.uniform(1 - STRETCH, 1 + STRETCH, (len(firsts), 1))
        moves = np.where(random.random((len(firsts), 1)) < BACKWARDS, moves[:, ::-1], moves)
        return np.asarray(self._powers.take(firsts[:, None] + np.rint(moves).astype(np.intp), axis=0, mode="wrap"))


class SoundBatches:
    """Words that are faster or slower, higher or lower, coloured, louder or softer, and mixed with noise."""

    def __init__(self, words: Words, background: Sounds | None, hiss: Sounds, share: float, channels: int) -> None:
        """`share` of a batch are words, and the rest is `background`. `hiss` is white noise."""
        self._words, self._background, self._hiss, self._share = words, background, hiss, share
        self._variety = float(np.clip(np.sqrt(MANY_VOICES / len(words.rows)), 1, 2))
        self._cut_share = CUT_SHARE * (words.class_count > 1)
        self._bands = np.linspace(0, 1, words.powers.shape[1] // channels, dtype=np.float32)
        self._columns, self._times = np.tile(self._bands, channels), np.linspace(0, 1, words.frames)
        self._usual = np.median(words.ends - words.starts)

    def __call__(self, size: int, random: np.random.Generator) -> tuple[Array, Array]:
        words, whole = self._words, max(round(size * self._share), 1)
        picks = words.lottery(min(whole + round(size * self._cut_share), size), random)
        places = self._places(picks, whole, random)
        x, loudness, rows = words.at(picks, places), words.loudness[picks], words.rows[picks[:whole]]
        if background := self._background:
            others = background.as_sound(size - whole, random)
            sounds = background.stretches(others[len(picks) - whole :], words.frames, random)
            bursts = sounds[: round(size * BURST_SHARE)]
            bursts *= self._gates(len(bursts), random)[..., None]
            x, rows = np.concatenate([x, sounds]), np.append(rows, background.rows[others])
            loudness = np.append(loudness, loudness_of(sounds.sum(axis=2), words.frame_rate))
        x = (x.reshape(size, -1, len(self._bands)) @ self._pitches(size, random)).reshape(x.shape)
        middle = (loudness / len(self._columns) + 1)[:, None, None]
        x = middle * (x / middle) ** random.uniform(1 - CONTRAST, 1 + CONTRAST, (size, 1, 1)).astype(np.float32)
        x *= self._stresses(size, random)
        if background:
            noise = background.stretches(background.as_noise(size, random), words.frames, random)
            x += _below(loudness, noise, MIXED_SHARE, random)
        hiss = self._hiss.stretches(np.zeros(size, int), words.frames, random)
        hiss *= self._tones(random.uniform(*HISS_TILTS, size), COLOUR, random)[:, None]
        x += _below(loudness, hiss, HISSING_SHARE if background else MIXED_SHARE, random)
        # Without a background, half keep their level, so that it can tell classes apart if nothing else does.
        levels = random.uniform(-LEVEL, LEVEL, (size, 1)) * (random.random((size, 1)) < (1 if background else 0.5))
        tones = self._tones(random.uniform(-TILT, TILT, size), self._variety * COLOUR, random)
        x *= (ratios_of(levels) * tones)[:, None]
        x += 1
        return LOG_STEPS * np.log2(x, out=x), rows

    def _places(self, picks: Array, whole: int, random: np.random.Generator) -> Array:
        """In each clip, the frames that its window shows. After the first so many, the window cuts the word."""
        count, frames = len(picks), self._words.frames
        starts, ends = self._words.starts[picks], self._words.ends[picks]
        speeds = np.exp(random.uniform(-STRETCH, STRETCH, count))
        room = np.maximum(frames * speeds - (ends - starts), 0)
        lags = np.minimum(random.uniform(*LAG, count) * self._words.frame_rate * speeds, room)
        last = ends + (lags if self._background else random.random(count) * room)
        inside = starts + (ends - starts) * random.uniform(0.3, 0.7, count)
        cut = np.where(room > frames / 4, inside, -frames) + (frames - 1) * speeds * (random.random(count) < 0.5)
        last[whole:] = cut[whole:]
        bends = np.sin(np.arange(frames) * random.uniform(0.05, 0.2, (count, 1)) + random.uniform(0, 7, (count, 1)))
        return np.asarray(last[:, None] - speeds[:, None] * np.arange(frames)[::-1] + self._variety * BEND * bends)

    def _gates(self, count: int, random: np.random.Generator) -> Array:
        """Each lets sound through where a word might lie."""
        words, frames = self._words, np.arange(self._words.frames)
        ends = words.frames - 1 - random.uniform(*LAG, (count, 1)) * words.frame_rate
        starts = ends - random.uniform(*BURST_LENGTHS, (count, 1)) * self._usual
        return ratios_of(-FADE * np.clip(np.maximum(starts - frames, frames - ends), 0, 10))

    def _pitches(self, count: int, random: np.random.Generator) -> Array:
        """Another voice. A ratio of frequencies moves the high bands alike, and the lowest hardly at all."""
        moves = random.uniform(-PITCH, PITCH, (count, 1)) * self._variety / 2 * np.minimum(3 * self._bands, 1)
        sources = np.clip(self._bands + moves, 0, 1).astype(np.float32)
        return np.asarray(np.maximum(1 - np.abs(sources[:, None] - self._bands[:, None]) * (len(self._bands) - 1), 0))

    def _stresses(self, count: int, random: np.random.Generator) -> Array:
        along, across = (_cosines(np.arange(STRESS_COSINES), each, random) for each in (self._times, self._columns))
        heights = random.standard_normal((count, STRESS_COSINES, STRESS_COSINES), np.float32)
        return ratios_of(along.T @ (heights * (2 * STRESS / STRESS_COSINES)) @ across)

    def _tones(self, tilts: Array, colour: float, random: np.random.Generator) -> Array:
        """A gain for each band, as of another microphone or room."""
        ripples = _cosines(np.arange(1, 5), self._columns, random)
        return ratios_of(tilts[:, None] * (2 * self._columns - 1) + random.normal(0, colour, (len(tilts), 4)) @ ripples)


def _cosines(half_periods: Array, places: Array, random: np.random.Generator) -> Array:
    phases = random.uniform(0, 2 * np.pi, (len(half_periods), 1))
    return np.asarray(np.cos(np.pi * half_periods[:, None] * places + phases), np.float32)


def _below(loudness: Array, noise: Array, share: float, random: np.random.Generator) -> Array:
    """So many of the stretches of noise at some level below each loudness, and the others silent."""
    count, frames = len(noise), noise.shape[1]
    wanted = loudness / ratios_of(random.uniform(*SIGNAL_TO_NOISE, count)) * (random.random(count) < share)
    noise *= (wanted / (noise.reshape(count, -1).sum(axis=1) / frames + 1))[:, None, None]
    return noise


def loudness_of(totals: Array, frame_rate: float) -> Array:
    return np.asarray(np.sort(totals, axis=1)[:, -max(round(LOUD_SECONDS * frame_rate), 1) :].mean(axis=1))


def powers_of(levels: Array) -> Array:
    return np.asarray(np.exp2(levels / np.float32(LOG_STEPS)) - 1)


def ratios_of(decibels: Array) -> Array:
    return np.asarray(np.exp(np.asarray(decibels, np.float32) * np.float32(np.log(10) / 10)))
