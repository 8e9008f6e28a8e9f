"""Data sets from files of sound, and single files as samples."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import edge_impulse, labels, limits
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.folders import LabelledFiles, first_of_each
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.recording import LabelledSpan, Recording
from mlptool_trainer.data.schema import Schema, Source
from mlptool_trainer.data.segmentation import EventScale, segmented
from mlptool_trainer.data.sound.audio_files import FULL_SCALE, AudioFile
from mlptool_trainer.data.sound.clips import event_length, lengths_tell_classes
from mlptool_trainer.data.sound.label_tracks import read_track
from mlptool_trainer.data.sound.sampling import (
    are_words,
    kept_share,
    listening_window,
    usual_rate,
    usual_sound_step,
    usual_window,
)
from mlptool_trainer.data.windows import cut_windows
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.events import background_outputs
from mlptool_trainer.model.sample_format import LOWEST_SOUND_RATE, SampleFormat
from mlptool_trainer.model.task import Classification
from mlptool_trainer.wording import counted, hertz, listed

SHORTEST_WINDOW = 64
_PLENTY_OF_WINDOWS = 3000  # with more, long recordings are cut with less overlap
_LITTLE_KEPT = 0.25  # of a class's power
_COUNTS = 128  # floats as large as this are a converter's 16-bit counts, and not shares of full scale


@dataclass(frozen=True)
class SoundSource(Source):
    folder: Path
    files: LabelledFiles
    notes: tuple[str, ...] = ()
    tracks: dict[Path, Path] = field(default_factory=dict)  # the label track of each sound that has one

    takes_window_options = True

    def read(self, options: ReadOptions) -> Dataset:
        if options.task == "regression":
            raise MlptoolError(f"{self.folder}: sounds have classes; for regression, train on arrays in Python")
        if options.size:
            raise MlptoolError(f"--size is for images, not for {self.folder}")
        files, full_scale = _on_one_scale(self._files, None)
        classes: dict[str, list[AudioFile]] = {}
        for file, (_, name) in zip(files, self.files, strict=True):
            classes.setdefault(name, []).append(file)
        names = list(classes)
        quiet = options.background or [names[place] for place in background_outputs(names)]
        others = [own for name, own in classes.items() if name not in quiet] or list(classes.values())
        rate = round(options.sample_rate or usual_rate(others, [f for name in quiet for f in classes.get(name, ())]))
        if rate < LOWEST_SOUND_RATE:
            raise MlptoolError(
                f"{self.folder}: sound needs a --sample-rate of at least {LOWEST_SOUND_RATE:,}, not {rate}"
            )
        recordings, notes = self._recordings(files, rate, options.encoding, None)
        if all(each.readings.min() == each.readings.max() for each in recordings):
            raise MlptoolError(f"{self.folder}: every file is silent at 16 bits; check the microphone and its level")
        form = SampleFormat(rate=rate, full_scale=full_scale, encoding=options.encoding)
        recordings, form, found = segmented(recordings, form, EventScale.of_sound(rate, options.window), options)
        notes += tuple(found)
        form, found = self._with_window(form, recordings, options)
        notes += tuple(found)
        if full_scale > 1:
            notes += (f"Files of floats go beyond 1, so {full_scale:,.4g} was taken for full scale in all of them.",)
        if shrill := [
            name for name, own in classes.items() if name not in quiet and kept_share(own, rate) < _LITTLE_KEPT
        ]:
            notes += (
                f"Most of the sound of {listed(shrill, 3)} lies above {hertz(rate // 2)} and is lost; "
                "a higher --sample-rate keeps it.",
            )
        return self._dataset(recordings, form, notes)

    def read_as(self, schema: Schema) -> Dataset:
        rate = _rate_of(schema, self.folder)
        if not isinstance(schema.task, Classification):
            raise MlptoolError(f"{self.folder}: these sounds have classes, and the model predicts amounts")
        files, _ = _on_one_scale(self._files, schema.form.full_scale)
        recordings, notes = self._recordings(files, rate, schema.form.encoding, schema)
        recordings, form, found = segmented(
            recordings, schema.form, EventScale.of_sound(rate, schema.form.window), None
        )
        return self._dataset(recordings, form, (*notes, *found))

    @cached_property
    def _files(self) -> list[AudioFile]:
        return [AudioFile.at(path) for path, _ in self.files]

    def _recordings(
        self, files: list[AudioFile], rate: int, encoding: str | None, schema: Schema | None
    ) -> tuple[list[Recording], tuple[str, ...]]:
        """A file counts once, also if its copy has other tags. With a `schema`, the labels must be its own."""
        limits.check(self.folder, 2 * sum(file.length_at(rate) for file in files), limits.ARRAY_BYTES, "bytes of sound")
        marked = edge_impulse.listed_spans([file.path for file in files])
        recordings = []
        for file, (path, name) in zip(files, self.files, strict=True):
            readings, spans = file.read(rate), marked.get(path)
            spans = read_track(self.tracks[path], file.rate, name, encoding) if path in self.tracks else spans
            spans = _at_rate(spans, file, rate, len(readings)) if spans else (LabelledSpan(0, len(readings), name),)
            recordings.append(Recording(path, readings[:, None], rate, spans))
        contents = ((each.spans, each.digest) for each in recordings)
        places, notes = first_of_each([each.path for each in recordings], contents)
        recordings = [recordings[place] for place in places]

        paths, names = zip(*((each.path, span.label) for each in recordings for span in each.spans), strict=True)
        texts, codes = labels.distinct(names)
        if schema is None:
            y = iter(labels.typed(self.folder, texts, codes))
        else:
            y = iter(labels.known(schema, texts, codes, lambda row: str(paths[row])))
        if self.tracks or marked:
            events = sum(len(each.spans) for each in recordings if each.path in self.tracks or each.path in marked)
            notes += (f"Cut {counted(events, 'labelled span')} from {counted(len({*self.tracks, *marked}), 'file')}.",)
        return [
            replace(each, number=number, spans=tuple(span._replace(label=next(y)) for span in each.spans))
            for number, each in enumerate(recordings)
        ], (*notes, *_file_notes(files))

    def _with_window(
        self, form: SampleFormat, recordings: list[Recording], options: ReadOptions
    ) -> tuple[SampleFormat, list[str]]:
        rate, by_label = form.sound_rate, defaultdict(list)
        for each in recordings:
            for start, stop, label in each.spans:
                by_label[str(label)].append(each.readings[start:stop, 0])
        sounds = [sound for own in by_label.values() for sound in own]
        words = [
            label
            for label, own in by_label.items()
            if form.background and label not in form.background and (label in form.repeated or are_words(own, rate))
        ]
        spoken = [sound for label in words for sound in by_label[label]]
        window = options.window
        if window == 1:
            window = listening_window(spoken, rate) if words else usual_window(sounds, rate)
        self._check_window(window, max(len(each.readings) for each in recordings), rate)
        if words and (length := sum(len(sound) for name in form.background for sound in by_label[name])) < window:
            raise MlptoolError(
                f"{self.folder}: has {length / rate:.2g} s of background, and one window takes {window / rate:.2g} s; "
                "record at least a minute of the room and of other words"
            )
        notes = []
        if count := sum(window < event_length(sound, rate) < math.inf for sound in spoken):
            notes.append(
                f"The sound in {counted(count, 'clip')} is longer than the window of {window / rate:.2g} s, so the "
                "model hears only a part of it; --window changes that."
            )
        classes = np.repeat(np.arange(len(by_label)), list(map(len, by_label.values())))
        is_telling = lengths_tell_classes(np.array(list(map(len, sounds))), classes, window)
        step = options.step or usual_sound_step(window, rate)
        return replace(form, window=window, step=step, pads_with_background=is_telling, has_words=bool(words)), notes

    def _check_window(self, window: int, longest: int, rate: int) -> None:
        """Padding makes a clip as long as any window, but beyond a second or twice the longest that is a mistake."""
        if window < SHORTEST_WINDOW:
            raise MlptoolError(f"{self.folder}: a window has {window} readings, and sound needs {SHORTEST_WINDOW}")
        if window > max(2 * longest, 2 * rate):
            raise MlptoolError(
                f"{self.folder}: the longest recording has {longest:,} readings at {hertz(rate)}, "
                f"and a window takes {window:,}"
            )
        limits.check(self.folder, window, limits.FEATURES, "readings in a window")

    def _dataset(self, recordings: list[Recording], form: SampleFormat, notes: tuple[str, ...]) -> Dataset:
        spans = [span for each in recordings for span in each.spans]
        lengths = np.array([span.stop - span.start for span in spans])
        limits.check_samples(self.folder, len(lengths), form.window, 2)
        # Words are learned against whole recordings of the background, so its windows may leave gaps.
        is_sparse = np.array([form.has_words and str(span.label) in form.background for span in spans])
        rate, step = (
            form.sound_rate,
            min(_stride(lengths[~is_sparse], form), max(form.window // form.step, 1) * form.step),
        )
        dataset = cut_windows(
            self.folder, recordings, form, step, _stride(lengths[is_sparse], form) if is_sparse.any() else step
        )
        summary = f"A sample is {form.window / rate:.3g} s of sound at {hertz(rate)}."
        return dataset.noting(summary, *self.notes, *notes)


def sound_samples(path: Path, schema: Schema) -> Dataset:
    """One file's samples, without labels, a step apart as in a stream."""
    rate, form = _rate_of(schema, path), schema.form
    (file,), _ = _on_one_scale([AudioFile.at(path)], form.full_scale)
    limits.check(path, 2 * file.length_at(rate), limits.ARRAY_BYTES, "bytes of sound")
    readings = file.read(rate)
    recording = Recording(path, readings[:, None], rate, (LabelledSpan(0, len(readings), 0),))
    windows = cut_windows(path, [recording], replace(form, has_words=False), form.step)  # it may hold several
    return replace(windows, sample_format=form).noting(*_file_notes([file]))


def _on_one_scale(files: list[AudioFile], trained: float | None) -> tuple[list[AudioFile], float]:
    """All files of floats get one full scale, so that they keep their loudness: a model's, if it has their unit."""
    loudest = max(files, key=lambda file: file.peak)
    scale = max(loudest.peak, FULL_SCALE if loudest.peak >= _COUNTS else 1)
    if trained and (loudest.peak < _COUNTS if trained < _COUNTS else loudest.peak > 1):
        scale = trained
    if scale >= _COUNTS and (faint := next((file for file in files if 0 < file.peak <= 1), None)):
        raise MlptoolError(
            f"{faint.path}: its floats stay within 1, and those of {loudest.path} reach {loudest.peak:,.0f}; "
            "save both on one scale, or as 16-bit files"
        )
    return [replace(file, full_scale=scale) for file in files], scale


def _file_notes(files: list[AudioFile]) -> list[str]:
    kinds = {
        "whose header was never finished, to the end": [file for file in files if file.unfinished_at],
        "of floats beyond the model's full scale, clipped": [file for file in files if file.peak > file.full_scale],
    }
    return [
        f"Read {counted(len(own), 'file')} {words}: {listed([file.path.name for file in own], 3)}."
        for words, own in kinds.items()
        if own
    ]


def _at_rate(spans: tuple[LabelledSpan, ...], file: AudioFile, rate: int, length: int) -> tuple[LabelledSpan, ...]:
    scale = rate / file.rate
    if int(spans[-1].start * scale) >= length:
        raise MlptoolError(
            f"{file.path}: is {length / rate:.2f} s long, and has a label at {spans[-1].start / file.rate:.2f} s"
        )
    return tuple(
        LabelledSpan(int(start * scale), min(math.ceil(stop * scale), length), label) for start, stop, label in spans
    )


def _rate_of(schema: Schema, source: Path) -> int:
    if (schema.form.rate or 0) < LOWEST_SOUND_RATE or schema.sample_length != schema.form.window:
        raise MlptoolError(f"{source}: is sound, but the model was not trained on one channel of sound")
    return schema.form.sound_rate


def _stride(lengths: Array, form: SampleFormat) -> int:
    """Whole steps from one window to the next: one if there is little sound."""
    steps = int((lengths[lengths >= 2 * form.window] - form.window).sum()) // form.step
    return form.step * max(math.ceil(steps / _PLENTY_OF_WINDOWS), 1)
