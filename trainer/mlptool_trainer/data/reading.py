"""Reading whatever a user names: for training, for testing a model, or for recall."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import limits
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.finding import BUNDLED_DIGITS as BUNDLED_DIGITS
from mlptool_trainer.data.finding import Hints, default_path, main_part, own_test_part, unlabelled_samples
from mlptool_trainer.data.images.pixels import describe
from mlptool_trainer.data.options import TABLE_OPTIONS, WINDOW_OPTIONS
from mlptool_trainer.data.options import ReadOptions as ReadOptions
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Anomaly, Classification
from mlptool_trainer.wording import counted, listed

_USUAL_CLASS_SIZE = 5  # among classes this large, one with a single sample may be a slip of the hand
_MOST = 2 / 3
_A_CLASS_FOR_EACH_RECORDING = (
    "There are about as many classes as recordings. If some belong together, give them one label, one folder, "
    "or names like lift.1.csv and lift.2.csv."
)


def read_training_data(path: Path | None, options: ReadOptions | None = None) -> tuple[Dataset, Dataset | None]:
    """The data, and its own test part if it has one. No path means ./goals.txt, or else the bundled digits."""
    path, options = path or default_path(), options or ReadOptions()
    if options.strokes and (others := {*WINDOW_OPTIONS, "step", "size"} & set(options.given())):
        raise MlptoolError(f"--{min(others).replace('_', '-')} is not for strokes, whose samples are whole drawings")
    hints = Hints(options.encoding, options.decimal, usual_label=Anomaly.first_label if options.is_all_normal else None)
    source = main_part(path, hints)
    for name in options.given():
        if name in TABLE_OPTIONS and not source.takes_table_options:
            raise MlptoolError(f"--{name} is for tables, not for {_title(path)}")
        if name in WINDOW_OPTIONS and not (source.takes_table_options or source.takes_window_options):
            raise MlptoolError(f"--{name.replace('_', '-')} is for tables and sound, not for {_title(path)}")
    limits.check("--sample-rate", options.sample_rate or 0, limits.SOUND_RATE, "readings a second")
    dataset = _summarised(path, source.read(options), tells_apart=not options.is_all_normal)
    if (options.step or options.sample_rate) and dataset.sample_format.window == 1:
        raise MlptoolError(f"{'--step' if options.step else '--sample-rate'} needs --window")
    for extra in options.add:
        added = read_addition(extra, Schema.of_dataset(dataset, options.allows_other_labels))
        dataset = dataset.followed_by(added).noting(*added.notes)
    schema = partial(Schema.of_dataset, dataset, options.allows_other_labels)  # it reads every sample, and few need it
    test = own_test_part(path, _hints(schema()) if path.is_dir() else hints)
    return dataset, test.read_as(schema()) if test else None


def read_training_data_as(path: Path, schema: Schema) -> tuple[Dataset, Dataset | None]:
    """As `read_training_data`, to train a model further."""
    dataset = _summarised(path, main_part(path, _hints(schema)).read_as(schema))
    test = own_test_part(path, _hints(schema))
    return dataset, test.read_as(schema) if test else None


def read_addition(path: Path, schema: Schema) -> Dataset:
    """More samples to learn from."""
    added = main_part(path, _hints(schema)).read_as(schema)
    return replace(added, notes=(f"Added {counted(len(added.y), 'sample')} from {path}.", *added.notes))


def read_lessons(path: Path, model: Model) -> Dataset:
    """Labelled samples for a board to learn: of a data set with a test part, the other part."""
    schema = Schema.of_model(model)
    return main_part(path, _hints(schema)).read_as(schema)


def read_test_data(path: Path, model: Model) -> Dataset:
    """Labelled samples for a model: a data set's test part if it has one, else all of it."""
    return read_test_data_as(path, Schema.of_model(model))


def read_test_data_as(path: Path, schema: Schema) -> Dataset:
    return (own_test_part(path, _hints(schema)) or main_part(path, _hints(schema))).read_as(schema)


def read_samples(path: Path, model: Model) -> Array:
    """Rows of raw features from one file, which needs no labels."""
    return read_placed_samples(path, model)[0]


def read_placed_samples(path: Path, model: Model) -> tuple[Array, Array | None]:
    """Also the row of the file that each sample starts at; None for a picture."""
    return unlabelled_samples(path, Schema.of_model(model))


def _hints(schema: Schema) -> Hints:
    labels = schema.task.labels if isinstance(schema.task, Classification) else ()
    return Hints(schema.form.encoding, schema.form.decimal, frozenset(map(str, labels)))


def _title(path: Path) -> str:
    return "the bundled UCI digits (Alpaydin and Kaynak)" if path == BUNDLED_DIGITS else str(path)


def _summarised(path: Path, dataset: Dataset, tells_apart: bool = True) -> Dataset:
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
        if tells_apart and dataset.recordings is not None and len(classes) > _MOST * (dataset.recordings.max() + 1):
            dataset = replace(dataset, notes=(_A_CLASS_FOR_EACH_RECORDING, *dataset.notes))
    return replace(dataset, notes=(summary, *dataset.notes))
