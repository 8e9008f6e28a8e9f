"""Reading whatever a user names: for training, for testing a model, or for recall."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import limits
from mlptool_trainer.data.dataset import BUNDLED_DIGITS, Dataset
from mlptool_trainer.data.finding import Hints, default_path, main_part, own_test_part, unlabelled_samples
from mlptool_trainer.data.images.pixels import describe
from mlptool_trainer.data.labels import distinct, typed
from mlptool_trainer.data.options import TABLE_OPTIONS, WINDOW_OPTIONS, ReadOptions
from mlptool_trainer.data.scale import measure_magnitudes, units_note
from mlptool_trainer.data.schema import Schema, Source
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Anomaly, Classification
from mlptool_trainer.wording import counted, listed

_USUAL_CLASS_SIZE = 5  # among classes this large, one with a single sample may be a slip of the hand


def read_training_data(path: Path | None, options: ReadOptions | None = None) -> tuple[Dataset, Dataset | None]:
    """The data, and its own test part if it has one. No path means ./goals.txt, or else the bundled digits."""
    path, options = path or default_path(), options or ReadOptions()
    if options.strokes and (others := {*WINDOW_OPTIONS, "step", "size"} & set(options.given())):
        raise MlptoolError(f"--{min(others).replace('_', '-')} is not for strokes, whose samples are whole drawings")
    usual_label = Anomaly.first_label if options.is_all_normal else None
    hints = Hints(options.encoding, options.decimal, usual_label=usual_label, sensors=options.sensors)
    source = main_part(path, hints)
    for name in options.given():
        if name in TABLE_OPTIONS and not source.takes_table_options:
            raise MlptoolError(f"--{name} is for tables, not for {_title(path)}")
        if name in WINDOW_OPTIONS and not (source.takes_table_options or source.takes_window_options):
            raise MlptoolError(f"--{name.replace('_', '-')} is for tables and sound, not for {_title(path)}")
    limits.check("--sample-rate", math.ceil(options.sample_rate or 0), limits.SOUND_RATE, "readings a second")
    dataset = _summarised(path, source.read(options))
    if dataset.sample_format.window == 1 and (names := {"step", "sample_rate", "background"} & set(options.given())):
        raise MlptoolError(f"--{max(names).replace('_', '-')} needs --window")
    if options.sensors and not dataset.sample_format.sensors:
        raise MlptoolError(f"{path}: has no tables of the sensors {listed(list(options.sensors))}")
    dataset = replace(dataset, sample_format=replace(dataset.sample_format, magnitudes=measure_magnitudes(dataset)))
    for extra in options.add:
        added = read_addition(extra, Schema.of_dataset(dataset, options.allows_other_labels))
        dataset = dataset.followed_by(added).noting(*added.notes)
    schema = partial(Schema.of_dataset, dataset, options.allows_other_labels)  # it reads every sample, and few need it
    test = own_test_part(path, Hints.of(schema()) if path.is_dir() else hints)
    return dataset, _read_scored(test, schema()) if test else None


def read_training_data_as(path: Path, schema: Schema) -> tuple[Dataset, Dataset | None]:
    """As `read_training_data`, to train a model further."""
    dataset = _summarised(path, main_part(path, Hints.of(schema)).read_as(schema))
    test = own_test_part(path, Hints.of(schema))
    return dataset, _read_scored(test, schema) if test else None


def read_addition(path: Path, schema: Schema) -> Dataset:
    """More samples to learn from, which may be of a new class."""
    hints = Hints.of(schema)._replace(usual_label=path.resolve().name)
    added = _noting_units(main_part(path, hints).read_as(replace(schema, allows_other_labels=True)), schema)
    note = f"Added {counted(len(added.y), 'sample')} from {path}"
    if isinstance(schema.task, Classification) and not schema.allows_other_labels:
        if new := np.setdiff1d(added.y.astype(str), schema.task.labels.astype(str)).tolist():
            note += f", with the new {'class' if len(new) == 1 else 'classes'} {listed(new)}"
        if new and schema.task.labels.dtype.kind == "i":
            added = replace(added, y=typed(path, *distinct(added.y)))
    return replace(added, notes=(f"{note}.", *added.notes))


def read_lessons(path: Path, model: Model) -> Dataset:
    """Labelled samples for a board to learn: of a data set with a test part, the other part."""
    schema = Schema.of_model(model)
    return main_part(path, Hints.of(schema)).read_as(schema)


def read_test_data(path: Path, model: Model) -> Dataset:
    """Labelled samples for a model: a data set's test part if it has one, else all of it."""
    return read_test_data_as(path, Schema.of_model(model))


def read_test_data_as(path: Path, schema: Schema, for_training: bool = False) -> Dataset:
    """An unknown label is refused, but not in a data set's own test part, nor where that would stop a training."""
    own = own_test_part(path, Hints.of(schema))
    source = own or main_part(path, Hints.of(schema))
    return _read_scored(source, schema) if own or for_training else _noting_units(source.read_as(schema), schema)


def _read_scored(source: Source, schema: Schema) -> Dataset:
    """Without the samples whose labels the model cannot give."""
    if schema.allows_other_labels or not isinstance(schema.task, Classification):
        return _noting_units(source.read_as(schema), schema)
    dataset, labels = source.read_as(replace(schema, allows_other_labels=True)), schema.task.labels
    is_known = np.isin(dataset.y.astype(str), labels.astype(str))
    if not is_known.any():
        return source.read_as(schema)  # which names the cause
    if not is_known.all():
        others, count = listed(np.unique(dataset.y[~is_known]).tolist()), counted(int(np.sum(~is_known)), "test sample")
        dataset = dataset.take(is_known).noting(f"Not scored: {count} with a label that training lacks: {others}.")
    return _noting_units(replace(dataset, y=dataset.y.astype(labels.dtype)), schema)


def read_samples(path: Path, model: Model) -> Array:
    """Rows of raw features from one file, which needs no labels."""
    return read_unlabelled(path, model).x


def read_unlabelled(path: Path, model: Model) -> Dataset:
    """The same with their places in the file, and notes. Their `y` means nothing."""
    dataset = unlabelled_samples(path, Schema.of_model(model))
    return dataset.noting(note) if (note := units_note(dataset)) else dataset


def _noting_units(dataset: Dataset, schema: Schema) -> Dataset:
    """Samples of other labels than the model's, such as faults, may well be of another size."""
    familiar, has_every_class = dataset, False
    if isinstance(schema.task, Classification) and schema.form.magnitudes:
        if schema.allows_other_labels:
            familiar = dataset.take(np.isin(dataset.y.astype(str), schema.task.labels.astype(str)))
        has_every_class = len(np.unique(familiar.y)) == len(schema.task.labels) > 1
    return dataset.noting(note) if (note := units_note(familiar, has_every_class)) else dataset


def _title(path: Path) -> str:
    return "the bundled UCI digits (Alpaydin and Kaynak)" if path == BUNDLED_DIGITS else str(path)


def _summarised(path: Path, dataset: Dataset) -> Dataset:
    shape, (count, features) = dataset.sample_format.image_shape, dataset.x.shape
    numbers = counted(features, "reading" if dataset.sample_format.is_sound else "feature")
    samples = f"{counted(count, 'image')} of {describe(shape)}" if shape else f"{counted(count, 'sample')} of {numbers}"
    samples = counted(count, "drawing") if dataset.sample_format.is_drawing else samples
    summary = f"Read {_title(path)}: {samples}."
    if not dataset.regression:
        classes, counts = np.unique(dataset.y, return_counts=True)
        summary = f"{summary[:-1]}, in {counted(len(classes), 'class')} ({listed(list(map(str, classes)))})."
        if counts.min() == 1 and np.median(counts) >= _USUAL_CLASS_SIZE:
            summary += f" Only one sample has {listed(list(map(str, classes[counts == 1])))}: is it mistyped?"
    return replace(dataset, notes=(summary, *dataset.notes))
