"""Data sets from WAV files, and single files as samples."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import labels, limits
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.folders import LabelledFiles, first_of_each
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.data.sound.clips import windows_of
from mlptool_trainer.data.sound.sampling import kept_share, usual_rate, usual_sound_step, usual_window
from mlptool_trainer.data.sound.wav_files import WavFile
from mlptool_trainer.data.source import Source
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.sample_format import LOWEST_SOUND_RATE, SampleFormat
from mlptool_trainer.model.task import Classification
from mlptool_trainer.wording import counted, listed

SHORTEST_WINDOW = 64
_PLENTY_OF_WINDOWS = 3000  # with more, long recordings are cut with less overlap
_LITTLE_KEPT = 0.25  # of a class's power


class _Sounds(NamedTuple):
    readings: list[Array]  # of each distinct file
    paths: list[Path]
    names: list[str]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class SoundSource(Source):
    folder: Path
    files: LabelledFiles
    notes: tuple[str, ...] = ()

    takes_window_options = True

    def read(self, options: ReadOptions) -> Dataset:
        if options.task == "regression":
            raise MlptoolError(f"{self.folder}: WAV files have classes; for regression, train on arrays in Python")
        if options.size or options.plain:
            raise MlptoolError(f"--size and --plain are for images, not for {self.folder}")
        classes: dict[str, list[WavFile]] = {}
        for wav, (_, name) in zip(self._wavs, self.files, strict=True):
            classes.setdefault(name, []).append(wav)
        rate = options.sample_rate or usual_rate(list(classes.values()))
        if rate < LOWEST_SOUND_RATE:
            raise MlptoolError(
                f"{self.folder}: sound needs a --sample-rate of at least {LOWEST_SOUND_RATE:,}, not {rate}"
            )
        sounds = self._sounds(rate)
        if not any(np.ptp(readings) for readings in sounds.readings):
            raise MlptoolError(f"{self.folder}: every file is silent at 16 bits; check the microphone and its level")
        window = options.window if options.window > 1 else usual_window(sounds.readings, rate)
        self._check_window(window, sounds, rate)
        form = SampleFormat(window=window, step=options.step or usual_sound_step(window, rate), rate=rate)
        dataset = self._dataset(sounds, labels.typed(self.folder, *labels.distinct(sounds.names)), form)
        if shrill := [name for name, wavs in classes.items() if kept_share(wavs, rate) < _LITTLE_KEPT]:
            return dataset.noting(
                f"Most of the sound of {listed(shrill, 3)} lies above {rate // 2:,} Hz and is lost; "
                "a higher --sample-rate keeps it."
            )
        return dataset

    def read_as(self, schema: Schema) -> Dataset:
        rate = _rate_of(schema, self.folder)
        if not isinstance(schema.task, Classification):
            raise MlptoolError(f"{self.folder}: these sounds have classes, and the model predicts amounts")
        sounds = self._sounds(rate)
        y = labels.known(schema, *labels.distinct(sounds.names), lambda row: str(sounds.paths[row]))
        return self._dataset(sounds, y, schema.form)

    @cached_property
    def _wavs(self) -> list[WavFile]:
        return [WavFile.at(path) for path, _ in self.files]

    def _sounds(self, rate: int) -> _Sounds:
        """A file counts once, also if its copy has other tags."""
        size = 2 * sum(wav.length_at(rate) for wav in self._wavs)
        limits.check(self.folder, size, limits.ARRAY_BYTES, "bytes of sound")
        readings, (paths, names) = [wav.read(rate) for wav in self._wavs], zip(*self.files, strict=True)
        contents = zip(names, (hashlib.sha256(each.data).digest() for each in readings), strict=True)
        places, notes = first_of_each(list(paths), contents)
        return _Sounds([readings[k] for k in places], [paths[k] for k in places], [names[k] for k in places], notes)

    def _check_window(self, window: int, sounds: _Sounds, rate: int) -> None:
        """Padding makes a clip as long as any window, but beyond a second or twice the longest that is a mistake."""
        longest = max(map(len, sounds.readings))
        if window < SHORTEST_WINDOW:
            raise MlptoolError(f"{self.folder}: a window has {window} readings, and sound needs {SHORTEST_WINDOW}")
        if window > max(2 * longest, 2 * rate):
            raise MlptoolError(
                f"{self.folder}: the longest recording has {longest:,} readings at {rate:,} Hz, "
                f"and a window takes {window:,}"
            )
        limits.check(self.folder, window, limits.FEATURES, "readings in a window")

    def _dataset(self, sounds: _Sounds, y: Array, form: SampleFormat) -> Dataset:
        """`y` has a label for each file. The windows of one file are a recording, which is held out whole."""
        assert form.rate
        lengths = np.array([len(readings) for readings in sounds.readings])
        limits.check_samples(self.folder, len(lengths), form.window, 2)
        stride = _stride(lengths, form)
        parts = [windows_of(readings, form.rate, form.window, stride)[0] for readings in sounds.readings]
        counts = np.array([len(part) for part in parts])
        limits.check_samples(self.folder, int(counts.sum()), form.window, 2)
        files = np.repeat(np.arange(len(parts)), counts)
        notes = (_summary(counts, form, stride), *self.notes, *sounds.notes)
        return Dataset(np.concatenate(parts), y[files], recordings=files, sample_format=form, notes=notes)


def sound_samples(path: Path, schema: Schema) -> tuple[Array, Array]:
    """One file's samples, a step apart as in a stream, and the reading that each starts at, counted from 1."""
    rate = _rate_of(schema, path)
    wav = WavFile.at(path)
    limits.check(path, 4 * wav.length_at(rate), limits.ARRAY_BYTES, "bytes of sound")
    x, starts = windows_of(wav.read(rate), rate, schema.form.window, schema.form.step)
    return x, starts + 1


def _rate_of(schema: Schema, source: Path) -> int:
    if schema.form.rate is None or schema.sample_length != schema.form.window:
        raise MlptoolError(f"{source}: is sound, but the model was not trained on one channel with a sample rate")
    return schema.form.rate


def _stride(lengths: Array, form: SampleFormat) -> int:
    """Whole steps from one window to the next: one if there is little sound, and at most as many as leave no gap."""
    steps = int((lengths[lengths >= 2 * form.window] - form.window).sum()) // form.step
    return form.step * max(min(math.ceil(steps / _PLENTY_OF_WINDOWS), form.window // form.step), 1)


def _summary(counts: Array, form: SampleFormat, stride: int) -> str:
    assert form.rate
    summary = f"A sample is {form.window / form.rate:.3g} s of sound at {form.rate:,} Hz."
    if recordings := int(np.count_nonzero(counts > 1)):
        summary += f" Cut {counted(recordings, 'long recording')} into windows, one every {stride / form.rate:.2g} s."
    return summary
