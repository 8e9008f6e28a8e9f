"""Going on with a model: finding its data, reading that as the model did, and keeping what it learned unscored."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.held_out import DataHistory, Origin
from mlptool_trainer.data.independence import copies
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.reading import read_training_data, read_training_data_as
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.data.split import SPLIT_SEED, Division, divide_again
from mlptool_trainer.data.tables.cells import name_key
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.sample_format import SampleFormat

_NO_RECORD = "What the model has learned is not on record, so no sample counts as unseen; --test gives a score."
_ALL_LEARNED = "The model has learned these samples already, or may have, so none can be held out."


def resumed_origin(
    model_path: Path, earlier: Origin | None, data: Path | None, options: ReadOptions, test: Path | None
) -> Origin:
    """What the user names now, and for the rest what the model was trained with."""
    if data is None:
        if earlier is None or not earlier.data.exists():
            cause = f"its data is no longer at {earlier.data}" if earlier else "there is no record of its data"
            raise MlptoolError(f"{model_path}: {cause}; name the data to go on with: mlptool train DATA --resume MODEL")
        data = earlier.data
    if earlier is None:
        return Origin(data, options, test)
    add = options.add
    if is_same_place(data, earlier.data):
        # The model keeps what it learned from files that have gone since.
        still_there = [path for path in earlier.options.add if path.exists()]
        add = tuple({path.resolve(): path for path in (*still_there, *add)}.values())
        test = test or (earlier.test if earlier.test and earlier.test.exists() else None)
    return Origin(data, replace(replace(earlier.options, **options.given()), add=add), test)


def read_again(origin: Origin, earlier: Origin | None, model: Model) -> tuple[Dataset, Dataset | None]:
    """The data without its additions, and its test part. New options may find the samples, but not alter them."""
    options, form = replace(origin.options, add=()), model.sample_format
    if options == (replace(earlier.options, add=()) if earlier else ReadOptions()):
        form = replace(form, group_column=form.group_column or options.group)  # an earlier --resume may have named it
        return read_training_data_as(origin.data, replace(Schema.of_model(model), form=form))
    if form.source_shape != form.image_shape and form.source_shape:
        options = replace(options, size=options.size or form.image_shape)
    if form.is_sound:  # chosen anew from other files, these might differ
        window = options.window if options.window > 1 else form.window
        options = replace(options, window=window, sample_rate=options.sample_rate or form.rate)
    elif form.window > 1:
        options = replace(options, sample_rate=options.sample_rate or form.rate)
    dataset, test = read_training_data(origin.data, options)
    if form != SampleFormat(form.image_shape) and not _mean_the_same(dataset.sample_format, form):
        raise MlptoolError(
            f"{origin.data}: these options give other samples than the model was trained on; "
            "leave them out, or train a new model"
        )
    return dataset, test


def divide_resumed(
    dataset: Dataset, added: list[Dataset], share: float, history: DataHistory, same: bool, met: Array
) -> Division:
    """`same` says that the data lies where the model's did, and `met` marks the samples of subjects that it knows."""
    if not history.is_complete:
        return Division.learning_all(dataset, _NO_RECORD)
    prints = copies.fingerprints(dataset)
    is_neighbour = copies.is_among(prints[:, :1], history.neighbours)
    learned = copies.is_among(prints, history.learned) & ~is_neighbour
    held = copies.is_among(prints[:, :1], history.held) & ~learned & ~met
    # If learned samples have gone, those that look new may be the same ones, saved or cut in another way.
    found = copies.is_among(history.learned[:, None], copies.collected(prints, *map(copies.fingerprints, added)))
    new = ~(learned | held | is_neighbour) if found.all() or not (same or learned.any()) else np.zeros_like(held)
    new &= ~met
    division = divide_again(dataset, share, SPLIT_SEED, learned | met, held, new)
    if division.held.any():
        return replace(division, learned=division.learned & ~is_neighbour)
    return division if division.notes or share <= 0 or new.all() else replace(division, notes=(_ALL_LEARNED,))


def is_same_place(path: Path, other: Path) -> bool:
    return path.resolve() == other.resolve()


def _mean_the_same(form: SampleFormat, other: SampleFormat) -> bool:
    """Whether each number of a sample stands for the same in both."""
    if form.columns and other.columns and list(map(name_key, form.columns)) != list(map(name_key, other.columns)):
        return False
    first, second = ((f.image_shape, f.pixel_max, f.ink is None, f.window) for f in (form, other))
    return first == second and other.rate in (None, form.rate)
