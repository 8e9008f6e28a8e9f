"""What one training run learns from, and what it is scored on."""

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
from mlptool_trainer.data.precision import coarse_channels, rounded, rounding_notes
from mlptool_trainer.data.reading import read_addition, read_test_data_as, read_training_data
from mlptool_trainer.data.resuming import divide_resumed, is_same_place, read_again, resumed_origin
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.data.split import SPLIT_SEED, Division, divide, divide_again
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Classification
from mlptool_trainer.wording import counted

NOTHING_HELD_OUT = "Nothing was held out: these are the training samples, so the accuracy says little about new ones."
FROM_LEARNED_RECORDINGS = (
    "This score comes from stretches of recordings that the model has also learned from, so new recordings may do "
    "much worse. Record each class at least twice, or give --test."
)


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
        origin = resumed_origin(resumed[0], before.origin, path, options, test)
        dataset, test_part = read_again(origin, before.origin, resumed[1])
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
        is_own_data = before.origin is not None and is_same_place(origin.data, before.origin.data)
        division = divide_resumed(dataset, added, share, before, is_own_data, met)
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
