"""What one training run learns from and is scored on. A resumed model's samples stay on their sides."""

from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.damage import DamagedFile, Doubt, damaged_files
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.finding import default_path
from mlptool_trainer.data.held_out import DataHistory, Origin, load_history, save_held_out
from mlptool_trainer.data.images.pixels import Shape, resized
from mlptool_trainer.data.independence import copies
from mlptool_trainer.data.independence.units import has_subjects_to_spare
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.reading import read_addition, read_test_data_as, read_training_data, read_training_data_as
from mlptool_trainer.data.scale import coarse_channels, rounded, rounding_notes
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.data.split import SPLIT_SEED, Division, divide, divide_again
from mlptool_trainer.data.tables.cells import name_key
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.sample_format import SampleFormat
from mlptool_trainer.model.task import Classification
from mlptool_trainer.wording import counted

NOTHING_HELD_OUT = "Nothing was held out: these are the training samples, so the accuracy says little about new ones."
FROM_LEARNED_RECORDINGS = (
    "This score comes from stretches of recordings that the model has also learned from, so new recordings may do "
    "much worse. Record each class at least twice, or give --test."
)

_NO_RECORD = "What the model has learned is not on record, so no sample counts as unseen; --test gives a score."
_ALL_LEARNED = "The model has learned these samples already, or may have, so none can be held out."


@dataclass(frozen=True)
class TrainingData:
    learning: Dataset
    scoring: Dataset | None  # None if no honest score is possible
    notes: tuple[str, ...]  # what was decided, for the user to see
    samples: int  # all that were read for training, before any were held out
    recordings: int  # 0 if the data has none
    history: DataHistory  # with this run in it
    from_learned_recordings: int = 0  # how many of the samples to score on are stretches of such recordings
    damaged: tuple[DamagedFile, ...] = ()  # among all the files that were read for training
    has_test_part: bool = False  # so the samples to score on are not from those files

    def at_shape(self, shape: Shape) -> "TrainingData":
        """The same images at another size, for a new model."""
        if shape == self.learning.sample_format.image_shape:
            return self
        learning, scoring = resized(self.learning, shape), self.scoring and resized(self.scoring, shape)
        history = replace(self.history, learned=copies.collected(copies.fingerprints(learning)))
        if scoring and len(history.held):
            history = replace(history, held=copies.collected(copies.digests(scoring.x)))
        return replace(self, learning=learning, scoring=scoring, history=history)

    def save_beside(self, model_path: Path, model: Model, doubts: dict[Doubt, Array | None] | None = None) -> None:
        """Writes the held-out file of the model that was trained on this."""
        notes = (FROM_LEARNED_RECORDINGS,) * bool(self.from_learned_recordings) if self.scoring else (NOTHING_HELD_OUT,)
        save_held_out(model_path, model, replace(self.scoring or self.learning, notes=notes), self.history, doubts)


def prepare_training(
    path: Path | None, options: ReadOptions, test: Path | None, share: float, resumed: tuple[Path, Model] | None
) -> TrainingData:
    """`share` is held out unless there is a test part. `resumed` is the model that goes on learning, and its file."""
    if resumed:
        before = load_history(*resumed)
        origin = _resumed_origin(resumed[0], before.origin, path, options, test)
        dataset, test_part = _read_again(origin, before.origin, resumed[1])
        schema = replace(Schema.of_model(resumed[1]), form=dataset.sample_format)
    else:
        before, origin = DataHistory(is_complete=True), Origin(path or default_path(), options, test)
        dataset, test_part = read_training_data(origin.data, replace(options, add=()))
        schema = Schema.of_dataset(dataset, options.allows_other_labels)
    added = [read_addition(extra, schema) for extra in origin.options.add]
    if isinstance(schema.task, Classification) and added and not schema.allows_other_labels:
        labels = np.unique(np.concatenate([schema.task.labels, *(addition.y for addition in added)]))
        dataset, schema = (
            replace(dataset, y=dataset.y.astype(labels.dtype)),
            replace(schema, task=Classification(labels)),
        )
        test_part = test_part and replace(test_part, y=test_part.y.astype(labels.dtype))
    test_part = read_test_data_as(origin.test, schema, for_training=True) if origin.test else test_part

    met = _of_subjects_met(dataset, _with_subjects_of(before.subjects, *added))
    if test_part:
        division = Division.learning_all(dataset)
    elif resumed:
        is_own_data = before.origin is not None and _is_same_place(origin.data, before.origin.data)
        division = _divide_resumed(dataset, added, share, before, is_own_data, met)
    elif met.any():
        division = divide_again(dataset, share, SPLIT_SEED, met, np.zeros_like(met), ~met)
    else:
        division = divide(dataset, share, SPLIT_SEED)
    learning = dataset if division.learned.all() else dataset.take(division.learned)
    for addition in added:
        learning = learning.followed_by(addition)
    held, neighbours = dataset.take(division.held), dataset.take(~division.held & ~division.learned)
    history = _after_run(before, origin, learning, held, neighbours)
    scoring, copy_notes = _unseen(test_part or held, history)

    coarse = coarse_channels(learning)
    read = [dataset, *added, *([test_part] if test_part else [])]
    notes = (*(note for part in read for note in part.notes), *division.notes, *copy_notes)
    return TrainingData(
        learning=rounded(learning, coarse),
        scoring=scoring and rounded(scoring, coarse),
        notes=tuple(dict.fromkeys((*notes, *rounding_notes(learning, coarse)))),
        samples=sum(len(part.y) for part in (dataset, *added)),
        recordings=sum(len(np.unique(part.recordings)) for part in (dataset, *added) if part.recordings is not None),
        history=history,
        has_test_part=test_part is not None,
        damaged=tuple(damaged_files(reduce(Dataset.followed_by, added, dataset))),
        from_learned_recordings=min(division.from_learned_recordings, len(scoring.y) if scoring else 0),
    )


def _after_run(before: DataHistory, origin: Origin, learning: Dataset, held: Dataset, beside: Dataset) -> DataHistory:
    learned = copies.collected(before.learned, copies.fingerprints(learning))

    def unlearned(earlier: Array, samples: Dataset) -> Array:
        digests = copies.collected(earlier, copies.digests(samples.x))
        return np.asarray(digests[~copies.is_among(digests[:, None], learned)])

    still_held, neighbours = unlearned(before.held, held), unlearned(before.neighbours, beside)
    subjects = _with_subjects_of(before.subjects, learning)
    return DataHistory(origin, learned, still_held, neighbours, before.is_complete, subjects)


def _with_subjects_of(subjects: Array, *parts: Dataset) -> Array:
    return copies.collected(subjects, *(part.subjects for part in parts if part.subjects is not None))


def _of_subjects_met(dataset: Dataset, subjects: Array) -> Array:
    """A mask of the samples that cannot be held out, since their subjects are learned from other files."""
    if dataset.subjects is None or not has_subjects_to_spare(dataset):
        return np.zeros(len(dataset.y), bool)
    return np.isin(dataset.subjects, subjects)


def _unseen(samples: Dataset, history: DataHistory) -> tuple[Dataset | None, list[str]]:
    """The samples that are no copies of learned ones, and a note on the others."""
    if not len(samples.y):
        return None, []
    is_copy = copies.is_among(copies.fingerprints(samples), history.learned)
    if is_copy.all():
        return None, ["Every sample to score on is a copy of one that is learned."]
    if is_copy.any():
        return samples.take(~is_copy), [
            f"Not scored: {counted(int(is_copy.sum()), 'sample')} that the model learns too."
        ]
    return samples, []


def _resumed_origin(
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
    if _is_same_place(data, earlier.data):
        # The model keeps what it learned from files that have gone since.
        still_there = [path for path in earlier.options.add if path.exists()]
        add = tuple({path.resolve(): path for path in (*still_there, *add)}.values())
        test = test or (earlier.test if earlier.test and earlier.test.exists() else None)
    return Origin(data, replace(replace(earlier.options, **options.given()), add=add), test)


def _read_again(origin: Origin, earlier: Origin | None, model: Model) -> tuple[Dataset, Dataset | None]:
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


def _divide_resumed(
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


def _is_same_place(path: Path, other: Path) -> bool:
    return path.resolve() == other.resolve()


def _mean_the_same(form: SampleFormat, other: SampleFormat) -> bool:
    """Whether each number of a sample stands for the same in both."""
    if form.columns and other.columns and list(map(name_key, form.columns)) != list(map(name_key, other.columns)):
        return False
    first, second = ((f.image_shape, f.pixel_max, f.ink is None, f.window) for f in (form, other))
    return first == second and other.rate in (None, form.rate)
