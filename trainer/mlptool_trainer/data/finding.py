"""From the path that a user names to the source of its samples. Only this module tells the kinds of data apart."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import edge_impulse, folders, limits
from mlptool_trainer.data.arrays.array_files import find_idx_pairs, is_idx, read_idx, read_idx_pair, read_npy, read_npz
from mlptool_trainer.data.arrays.array_sets import ArraySource, array_samples
from mlptool_trainer.data.dataset import BUNDLED_DIGITS, Dataset, Provenance
from mlptool_trainer.data.folders import labels_in_names
from mlptool_trainer.data.images.image_files import is_image, read_grey
from mlptool_trainer.data.images.image_sets import ImageSource, ReadableImages, picture_features
from mlptool_trainer.data.schema import Schema, Source
from mlptool_trainer.data.sound.audio_files import is_sound
from mlptool_trainer.data.sound.label_tracks import find_tracks
from mlptool_trainer.data.sound.sound_sets import SoundSource, sound_samples
from mlptool_trainer.data.tables.sensors import choose_sensors, find_sensors, joined
from mlptool_trainer.data.tables.table import Table, table_of_array
from mlptool_trainer.data.tables.table_files import TEXT_SUFFIXES, read_tables
from mlptool_trainer.data.tables.table_sets import TableSource, table_samples
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.task import Classification

_NEEDS_SAVING = (".xls", ".ods", ".numbers", ".parquet", ".zip", ".gz")


class Hints(NamedTuple):
    """What the user has said about text files, where None leaves it to the reader; and a model's labels."""

    encoding: str | None
    decimal: str | None
    labels: frozenset[str] = frozenset()
    usual_label: str | None = None  # of files whose names give none
    sensors: tuple[str, ...] = ()
    has_label_column: bool | None = None  # None for a new model

    @classmethod
    def of(cls, schema: Schema) -> "Hints":
        form, labels = schema.form, schema.task.labels if isinstance(schema.task, Classification) else ()
        has_label = "L" in form.roles or not form.roles
        return cls(form.encoding, form.decimal, frozenset(map(str, labels)), None, form.sensors, has_label)


def default_path() -> Path:
    return folders.find_goals(Path()) or BUNDLED_DIGITS


def main_part(path: Path, hints: Hints) -> Source:
    if path == BUNDLED_DIGITS:
        rows = np.loadtxt(path, np.uint8, delimiter=",")
        return ArraySource(path, rows[:, :-1].reshape(-1, 8, 8), rows[:, -1])
    if pairs := find_idx_pairs(path):
        return ArraySource(path, *read_idx_pair(*pairs[0]))
    if path.is_dir() and (parts := folders.own_parts(path)):
        return main_part(parts[0], hints)
    return _folder(path, hints) if path.is_dir() else _file(path, hints)


def own_test_part(path: Path, hints: Hints) -> Source | None:
    """Most data sets have none."""
    if pairs := find_idx_pairs(path):
        return ArraySource(path, *read_idx_pair(*pairs[1])) if len(pairs) > 1 else None
    if path.is_dir():
        return main_part(parts[1], hints) if (parts := folders.own_parts(path)) and parts[1] else None
    if path.suffix.lower() == ".npz" and path.exists() and (arrays := read_npz(path, test=True)):
        return _arrays(path, *arrays)
    return None


def unlabelled_samples(path: Path, schema: Schema) -> Dataset:
    """The samples of one file, or of a folder of sensors. Their `y` means nothing."""
    if path.is_dir() and schema.form.sensors:
        source = _folder(path, Hints.of(schema))
        if isinstance(source, TableSource) and len(source.tables) == 1:
            return table_samples(source.tables[0][0], schema)
    suffix = _checked_suffix(path)
    if is_image(path):
        x = picture_features(read_grey(path, path), schema, path)[None]
        return Dataset(x, np.zeros(1), sample_format=schema.form, provenance=Provenance.of_files([path]))
    if is_sound(path):
        return sound_samples(path, schema)
    if not is_idx(path) and suffix not in (".npy", ".npz"):
        tables = _tables(path, [(path, path.stem)], Hints.of(schema), ()).tables
        if len(tables) > 1:
            raise MlptoolError(f"{path}: has {len(tables)} sheets of numbers; save the one to recall by itself")
        return table_samples(tables[0][0], schema)
    arrays = read_npz(path) if suffix == ".npz" else None
    x = arrays[0] if arrays else read_npy(path) if suffix == ".npy" else read_idx(path, 3)
    x = x[None] if x.size == schema.sample_length or x.shape == schema.form.source_shape else x
    x = x[0] if x.ndim > 2 and x.shape[1] == 1 else x
    if x.shape[1:] == (schema.sample_length + schema.targets,):
        return table_samples(table_of_array(path, x), schema)
    provenance = Provenance.of_array(path, len(x))
    return Dataset(array_samples(path, x, schema), np.zeros(len(x)), sample_format=schema.form, provenance=provenance)


def _folder(path: Path, hints: Hints) -> Source:
    if goals := folders.find_goals(path):
        return _file(goals, hints)
    files, kind, notes, tracks = folders.class_files(path, hints.labels, hints.usual_label)
    if kind == "images":
        return ReadableImages(ImageSource(path, files, notes))
    if kind == "sounds":
        return SoundSource(path, files, notes, tracks)
    limits.check(path, sum(file.stat().st_size for file, _ in files), limits.TEXT_BYTES, "bytes of text")
    return _tables(path, files, hints, notes)


def _tables(path: Path, files: folders.LabelledFiles, hints: Hints, notes: tuple[str, ...]) -> TableSource:
    """A table for each file or sheet, but one for all the sensors of a recording."""
    label_of, by_folder = dict(files), defaultdict(list)
    has_label = len(files) == 1 if hints.has_label_column is None else hints.has_label_column
    read = cache(lambda file: read_tables(file, label_of[file], hints.encoding, hints.decimal, has_label))

    def first_table(file: Path) -> Table:
        return read(file)[0][0][0]

    for file, _ in files:
        by_folder[file.parent].append(file)
    tables, recordings, spans = [], [], edge_impulse.listed_spans(list(label_of))
    for folder, own in by_folder.items():
        depth = len(folder.relative_to(path).parts) if path.is_dir() else None
        if depth is not None and (found := find_sensors(own, depth, hints.sensors, first_table)):
            recordings += found
            continue
        for file in own:
            tables += [(replace(table, spans=spans.get(file, ())), label) for table, label in read(file)[0]]
            notes += read(file)[1]
    if not recordings:
        return TableSource(path, tables, notes)

    sensors, sensor_notes = choose_sensors(recordings, hints.sensors)
    # A recording that lies in no class's folder is named as a file would be.
    loose = [each.path for each in recordings if path in (each.path, each.path.parent)]
    named = dict(zip(loose, labels_in_names([each.resolve().name for each in loose], hints.labels), strict=True))
    labelled = [(each, named.get(each.path) or label_of[next(iter(each.by_sensor.values()))]) for each in recordings]
    tables[:0] = [(joined(each, sensors, first_table), label) for each, label in labelled]
    notes += folders.left_out([file for each in recordings for file in each.notes_files], "without timed readings")
    return TableSource(path, tables, (*notes, *sensor_notes), tuple(sensors))


def _file(path: Path, hints: Hints) -> Source:
    suffix = _checked_suffix(path)
    if path.name.lower().startswith("goals.txt"):
        return ImageSource(path.parent, *folders.numbered_images(path, hints.encoding), numbered=True)
    if suffix == ".npz" and (arrays := read_npz(path)):
        return _arrays(path, *arrays)
    if suffix == ".npy":
        return _arrays(path, read_npy(path), None)
    if suffix not in TEXT_SUFFIXES and is_image(path):
        raise MlptoolError(f"{path}: one image has no label; name a folder per class, or use `mlptool recall`")
    label = labels_in_names([path.stem], hints.labels)[0]
    if not is_sound(path):
        return _tables(path, [(path, label)], hints, ())
    if (tracks := find_tracks([path])) or edge_impulse.listed_spans([path]):
        return SoundSource(path, [(path, label)], tracks=tracks)
    raise MlptoolError(f"{path}: one sound has no label; name a folder per class, or use `mlptool recall`")


def _arrays(path: Path, x: Array, y: Array | None) -> Source:
    return TableSource(path, [(table_of_array(path, x), path.stem)]) if y is None else ArraySource(path, x, y)


def _checked_suffix(path: Path) -> str:
    """Its suffix, if it is a file of a kind that can be read."""
    if not path.exists():
        raise MlptoolError(f"{path}: no such file or folder")
    if path.is_dir():
        raise MlptoolError(f"{path}: is a folder; name the files in it, or score it with `mlptool test`")
    is_other_json = path.suffix.lower() == ".json" and not edge_impulse.is_recording(path)
    if (path.suffix.lower() in _NEEDS_SAVING or is_other_json) and not is_idx(path):
        raise MlptoolError(f"{path}: {path.suffix} files are not read; unpack it, or save it as CSV")
    return path.suffix.lower()
