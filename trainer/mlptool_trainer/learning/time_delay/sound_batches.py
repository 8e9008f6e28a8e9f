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
LAG = 0.2, 0.55  # seconds from a word's end to the window's, which sets how soon it is reported
WORD_FRAMES, WORD_RANGE = 24, 25  # a word's loudness is that of its loudest frames; it ends so many decibels below

STRETCH, PITCH, BEND = 0.2, 0.05, 1  # either way; the last in frames
MANY_VOICES = 1000  # clips: fewer are varied up to twice as much in pitch, bend and colour
LEVEL, TILT, COLOUR = 18, 5, 1  # decibels either way
MIXED_SHARE, SIGNAL_TO_NOISE = 0.8, (2, 32)  # decibels
NOISE_BY_LENGTH = 0.1  # a recording is mixed in by this power of its length: many short noises outweigh one long talk
BACKWARDS = 0.3  # of the background's stretches, which gives sounds that it lacks


class Words:
    """The power in each band of each frame of their clips, and where in a clip its word lies."""

    def __init__(self, powers: Array, rows: Array, classes: Array) -> None:
        self.powers, self.rows, self.frames = powers.reshape(-1, powers.shape[2]), rows, powers.shape[1]
        self.lottery, totals = Lottery(1 / np.bincount(classes)[classes]), powers.sum(axis=2)
        self.class_count = len(np.unique(classes))
        self.loudness = np.sort(totals, axis=1)[:, -WORD_FRAMES:].mean(axis=1)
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


class SoundBatches:
    """Words that are faster or slower, higher or lower, coloured, louder or softer, and mixed with the background."""

    def __init__(
        self, words: Words, background: Sequence[tuple[Array, int]], share: float, frame_rate: float, channels: int
    ) -> None:
        """`share` of a batch are words. If that is all of it, the `background` only serves as noise."""
        self._words, self._share, self._frame_rate, self._channels = words, share, frame_rate, channels
        self._background, self._rows = np.vstack([each for each, _ in background]), np.array([r for _, r in background])
        self._lengths = np.array([len(each) for each, _ in background])
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._as_sound, self._as_noise = Lottery(self._lengths), Lottery(self._lengths**NOISE_BY_LENGTH)
        self._variety = float(np.clip(np.sqrt(MANY_VOICES / len(words.rows)), 1, 2))
        self._cut_share = CUT_SHARE * (words.class_count > 1)
        self._bands = np.linspace(0, 1, words.powers.shape[1] // channels, dtype=np.float32)

    def __call__(self, size: int, random: np.random.Generator) -> tuple[Array, Array]:
        words, whole = self._words, max(round(size * self._share), 1)
        picks = words.lottery(min(whole + round(size * self._cut_share), size), random)
        firsts, others = picks * words.frames, self._as_sound(size - whole, random)
        # Whole frames, since the network would learn to tell blended ones from those of the background.
        places = np.clip(np.rint(self._places(picks, whole, random)), 0, words.frames - 1).astype(np.intp)
        x = words.powers.take(firsts[:, None] + places, axis=0)
        x = np.concatenate([x, self._stretches(others[len(picks) - whole :], random)])
        loudness = np.append(words.loudness[picks], x[len(picks) :].sum(axis=(1, 2)) / words.frames)
        x = (x.reshape(size, -1, len(self._bands)) @ self._pitches(size, random)).reshape(x.shape)
        noise = self._stretches(self._as_noise(size, random), random)
        wanted = loudness / ratios_of(random.uniform(*SIGNAL_TO_NOISE, size)) * (random.random(size) < MIXED_SHARE)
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
        lags = np.minimum(random.uniform(*LAG, count) * self._frame_rate * speeds, room)
        last = ends + (lags if self._share < 1 else random.random(count) * room)
        inside = starts + (ends - starts) * random.uniform(0.3, 0.7, count)
        cut = np.where(room > frames / 4, inside, -frames) + (frames - 1) * speeds * (random.random(count) < 0.5)
        last[whole:] = cut[whole:]
        bends = np.sin(np.arange(frames) * random.uniform(0.05, 0.2, (count, 1)) + random.uniform(0, 7, (count, 1)))
        return np.asarray(last[:, None] - speeds[:, None] * np.arange(frames)[::-1] + self._variety * BEND * bends)

    def _stretches(self, recordings: Array, random: np.random.Generator) -> Array:
        """From anywhere in each. One that is shorter than the window runs on into the next."""
        spare = np.maximum(self._lengths[recordings] - self._words.frames, 0)
        firsts = self._starts[recordings] + random.integers(spare + 1)
        moves = np.arange(self._words.frames) * random.uniform(1 - STRETCH, 1 + STRETCH, (len(firsts), 1))
        moves = np.where(random.random((len(firsts), 1)) < BACKWARDS, moves[:, ::-1], moves)
        return np.asarray(self._background.take(firsts[:, None] + np.rint(moves).astype(np.intp), axis=0, mode="wrap"))

    def _pitches(self, count: int, random: np.random.Generator) -> Array:
        """Another voice. A ratio of frequencies moves the high bands alike, and the lowest hardly at all."""
        moves = random.uniform(-PITCH, PITCH, (count, 1)) * self._variety / 2 * np.minimum(3 * self._bands, 1)
        sources = np.clip(self._bands + moves, 0, 1).astype(np.float32)
        return np.asarray(np.maximum(1 - np.abs(sources[:, None] - self._bands[:, None]) * (len(self._bands) - 1), 0))

    def _gains(self, count: int, random: np.random.Generator) -> Array:
        """Without a background, half keep their level, so that it can tell classes apart if nothing else does."""
        is_changed = random.random((count, 1)) < (1 if self._share < 1 else 0.5)
        levels = random.uniform(-LEVEL, LEVEL, (count, 1)) * is_changed
        tilts, waves = random.uniform(-TILT, TILT, (count, 1)) * (2 * self._bands - 1), np.arange(1, 5)[:, None]
        ripples = np.cos(np.pi * waves * self._bands + random.uniform(0, 7, waves.shape))
        return ratios_of(levels + tilts + random.normal(0, self._variety * COLOUR, (count, len(waves))) @ ripples)


def powers_of(levels: Array) -> Array:
    return np.asarray(np.exp2(levels / np.float32(LOG_STEPS)) - 1)


def ratios_of(decibels: Array) -> Array:
    return np.asarray(10 ** (decibels / 10), np.float32)
