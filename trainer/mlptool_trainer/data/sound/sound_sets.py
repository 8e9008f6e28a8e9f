"""Data sets from files of sound, and single files as samples."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import edge_impulse, labels, limits
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.folders import LabelledFiles, first_of_each
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.recording import LabelledSpan, Recording
from mlptool_trainer.data.schema import Schema, Source
from mlptool_trainer.data.segmentation import cut_events, with_event_classes, with_later_event_classes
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
        files, full_scale = _on_one_scale([path for path, _ in self.files], None)
        classes = defaultdict(list)
        for file, (_, name) in zip(files, self.files, strict=True):
            classes[name].append(file)
        names = list(classes)
        quiet = options.background or [names[place] for place in background_outputs(names)]
        others = {name: own for name, own in classes.items() if name not in quiet}
        background = [file for name in quiet for file in classes.get(name, ())]
        rate = round(options.sample_rate or usual_rate(list((others or classes).values()), background))
        if rate < LOWEST_SOUND_RATE:
            raise MlptoolError(f"{self.folder}: sound needs a --sample-rate of {LOWEST_SOUND_RATE:,} or more")
        form = SampleFormat(window=options.window, rate=rate, full_scale=full_scale, encoding=options.encoding)
        recordings, notes = self._recordings(files, form, None)
        if all(each.readings.min() == each.readings.max() for each in recordings):
            raise MlptoolError(f"{self.folder}: every file is silent at 16 bits; check the microphone and its level")
        form = with_event_classes(form, recordings, options)
        recordings, event_notes = cut_events(recordings, form)
        form, window_notes = self._with_window(form, recordings, options.step)
        notes += event_notes + window_notes
        if full_scale > 1:
            notes.append(f"Files of floats go beyond 1, so {full_scale:,.4g} was taken for full scale in all of them.")
        if shrill := [name for name, own in others.items() if kept_share(own, rate) < _LITTLE_KEPT]:
            notes.append(
                f"Most of the sound of {listed(shrill, 3)} lies above {hertz(rate // 2)} and is lost; "
                "a higher --sample-rate keeps it."
            )
        return self._dataset(recordings, form, notes)

    def read_as(self, schema: Schema) -> Dataset:
        _check_takes_sound(schema, self.folder)
        if not isinstance(schema.task, Classification):
            raise MlptoolError(f"{self.folder}: these sounds have classes, and the model predicts amounts")
        files, _ = _on_one_scale([path for path, _ in self.files], schema.form.full_scale)
        recordings, notes = self._recordings(files, schema.form, schema)
        recordings, event_notes = cut_events(recordings, with_later_event_classes(schema.form, recordings))
        return self._dataset(recordings, schema.form, notes + event_notes)

    def _recordings(
        self, files: list[AudioFile], form: SampleFormat, schema: Schema | None
    ) -> tuple[list[Recording], list[str]]:
        """A file counts once, also if its copy has other tags. With a `schema`, the labels must be its own."""
        rate, recordings = form.sound_rate, []
        limits.check(self.folder, 2 * sum(file.length_at(rate) for file in files), limits.ARRAY_BYTES, "bytes of sound")
        marked = edge_impulse.listed_spans([file.path for file in files])
        for file, (path, name) in zip(files, self.files, strict=True):
            if path in self.tracks:
                marked[path] = read_track(self.tracks[path], file.rate, name, form.encoding)
            recordings.append(_recording(file, rate, name, marked.get(path)))
        places, repeats = first_of_each([file.path for file in files], ((e.spans, e.digest) for e in recordings))
        recordings, notes = [recordings[place] for place in places], list(repeats)
        if marked:
            spans = sum(len(each.spans) for each in recordings if each.path in marked)
            notes.append(f"Cut {counted(spans, 'labelled span')} from {counted(len(marked), 'file')}.")

        first_files = {span.label: each.path for each in reversed(recordings) for span in each.spans}
        texts, codes = sorted(first_files), np.arange(len(first_files))
        if schema is None:
            y = labels.typed(self.folder, texts, codes)
        else:
            y = labels.known(schema, texts, codes, lambda code: str(first_files[texts[code]]))
        label_of = dict(zip(texts, y, strict=True))
        numbered = [replace(each.relabelled(label_of.get), number=k) for k, each in enumerate(recordings)]
        return numbered, notes + _file_notes(files)

    def _with_window(
        self, form: SampleFormat, recordings: list[Recording], step: int | None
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
        window = form.window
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
        step = step or usual_sound_step(window, rate)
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

    def _dataset(self, recordings: list[Recording], form: SampleFormat, notes: list[str]) -> Dataset:
        spans = [span for each in recordings for span in each.spans]
        lengths = np.array([span.stop - span.start for span in spans])
        limits.check_samples(self.folder, len(lengths), form.window, 2)
        # Words are learned against whole recordings of the background, so its windows may leave gaps.
        is_sparse = np.array([form.has_words and str(span.label) in form.background for span in spans])
        step = min(_stride(lengths[~is_sparse], form), max(form.window // form.step, 1) * form.step)
        background_step = _stride(lengths[is_sparse], form) if is_sparse.any() else step
        summary = f"A sample is {form.window / form.sound_rate:.3g} s of sound at {hertz(form.sound_rate)}."
        return cut_windows(self.folder, recordings, form, step, background_step).noting(summary, *self.notes, *notes)


def sound_samples(path: Path, schema: Schema) -> Dataset:
    """One file's samples, without labels, a step apart as in a stream."""
    _check_takes_sound(schema, path)
    form = schema.form
    (file,), _ = _on_one_scale([path], form.full_scale)
    limits.check(path, 2 * file.length_at(form.sound_rate), limits.ARRAY_BYTES, "bytes of sound")
    recording = _recording(file, form.sound_rate, 0, None)
    windows = cut_windows(path, [recording], replace(form, has_words=False), form.step)  # it may hold several
    return replace(windows, sample_format=form).noting(*_file_notes([file]))


def _on_one_scale(paths: list[Path], trained: float | None) -> tuple[list[AudioFile], float]:
    """All files of floats get one full scale, so that they keep their loudness: a model's, if it has their unit."""
    files = list(map(AudioFile.at, paths))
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


def _recording(file: AudioFile, rate: int, label: object, marks: tuple[LabelledSpan, ...] | None) -> Recording:
    """All of it has the label, unless there are marks, which count the readings at the file's own rate."""
    readings, scale = file.read(rate), rate / file.rate
    length = len(readings)
    if marks and int(marks[-1].start * scale) >= length:
        raise MlptoolError(
            f"{file.path}: is {length / rate:.2f} s long, and has a label at {marks[-1].start / file.rate:.2f} s"
        )
    spans = [LabelledSpan(int(a * scale), min(math.ceil(b * scale), length), name) for a, b, name in marks or ()]
    return Recording(file.path, readings[:, None], rate, tuple(spans or [LabelledSpan(0, length, label)]))


def _check_takes_sound(schema: Schema, source: Path) -> None:
    if (schema.form.rate or 0) < LOWEST_SOUND_RATE or schema.sample_length != schema.form.window:
        raise MlptoolError(f"{source}: is sound, but the model was not trained on one channel of sound")


def _stride(lengths: Array, form: SampleFormat) -> int:
    """Whole steps from one window to the next: one if there is little sound."""
    steps = int((lengths[lengths >= 2 * form.window] - form.window).sum()) // form.step
    return form.step * max(math.ceil(steps / _PLENTY_OF_WINDOWS), 1)
