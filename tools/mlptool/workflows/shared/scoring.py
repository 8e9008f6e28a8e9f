"""The samples on which a command checks a model, and how good its answers are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mlptool.workflows.shared.results import PathName
from mlptool_export.quantize.comparison import made_up_samples
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import BUNDLED_DIGITS, Dataset, Place
from mlptool_trainer.data.held_out import DataHistory, load_held_out, load_held_out_recordings, usable_history
from mlptool_trainer.data.independence import copies
from mlptool_trainer.data.reading import read_samples, read_test_data
from mlptool_trainer.data.recording import Recording
from mlptool_trainer.data.training_data import FROM_LEARNED_RECORDINGS, NOTHING_HELD_OUT
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Anomaly, Classification, OpenClassification, Regression, Task, mean_score
from mlptool_trainer.wording import counted

UNEVEN = 0.01  # between the accuracy and the mean recall
ALL_LEARNED = "The model has learned all of these samples, so the accuracy says little about new ones."


@dataclass(frozen=True)
class Samples:
    x: Array
    y: Array | None  # None if they are made up, or have no labels
    description: str
    notes: tuple[str, ...] = ()
    are_learned: bool = False  # nothing was held out, so they are the training samples
    dataset: Dataset | None = None  # the same, if they have labels
    recordings: Callable[[], list[Recording]] = list  # the whole ones that they were cut from

    @classmethod
    def named(cls, dataset: Dataset, data: PathName) -> "Samples":
        description = f"{counted(len(dataset.y), 'sample')} from {data_name(Path(data))}"
        return cls(dataset.x, dataset.y, description, dataset.notes, False, dataset, dataset.whole_recordings)

    def place(self, sample: int) -> Place:
        assert self.dataset
        return self.dataset.place(sample) or Place(
            Path("held-out samples"), sample + 1
        )  # as earlier releases kept them

    @property
    def are_new(self) -> bool:
        """Whether a score on them says how the model will do on new recordings."""
        return not self.are_learned and FROM_LEARNED_RECORDINGS not in self.notes


def data_name(path: Path) -> str:
    """It may end up in a report, which gets passed around, so it does not say where on the disk the data lies."""
    if path == BUNDLED_DIGITS:
        return "the bundled UCI digits (Alpaydin and Kaynak)"
    return path.resolve().name if path.is_absolute() or not path.name else path.as_posix()


def samples_for(model_path: Path | None, model: Model, data: PathName | None) -> Samples:
    """The named data without what the model has learned, else the model's held-out samples, else random inputs."""
    if data is not None:
        try:
            named = read_test_data(Path(data), model)
        except MlptoolError as as_labelled:
            return _unlabelled(Path(data), model, as_labelled)
        is_learned = learned_among(named, model, usable_history(model_path, model) if model_path else DataHistory())
        if is_learned.all():
            description = f"{counted(len(named.y), 'training sample')} from {data_name(Path(data))}"
            return replace(Samples.named(named.noting(ALL_LEARNED), data), description=description, are_learned=True)
        if count := int(is_learned.sum()):
            notes = [f"Not scored: {counted(count, 'sample')} that the model has learned."]
            if (
                named.recordings is not None
                and np.isin(named.recordings[~is_learned], named.recordings[is_learned]).any()
            ):
                notes.append(FROM_LEARNED_RECORDINGS)
            named = named.take(~is_learned).noting(*notes)
        return Samples.named(named, data)
    if model_path and (kept := load_held_out(model_path, model)):
        are_learned = NOTHING_HELD_OUT in kept.notes
        kind = "training samples" if are_learned else "samples" if kept.notes else "held-out samples"
        kind = "samples from learned recordings" if FROM_LEARNED_RECORDINGS in kept.notes else kind
        recordings = partial(load_held_out_recordings, model_path, model)
        return Samples(kept.x, kept.y, f"{len(kept.x):,} {kind}", kept.notes, are_learned, kept, recordings)
    x = made_up_samples(model)
    return Samples(x, None, f"{len(x)} random inputs, as no held-out samples came with the model")


def learned_among(samples: Dataset, model: Model, history: DataHistory) -> Array:
    """A mask. Sound may be cut at other places than in training, so one learned window stands for its recording."""
    if not len(history.learned):
        return np.zeros(len(samples.y), bool)
    prints = copies.fingerprints(samples)
    is_learned = copies.is_among(prints, history.learned)
    if samples.sample_format.is_sound and samples.recordings is not None:
        telling = samples.recordings[is_learned & (samples.x.min(axis=1) < samples.x.max(axis=1))]
        is_learned |= np.isin(samples.recordings, telling) & ~copies.is_among(prints, history.held)
    if isinstance(model.task, Anomaly):  # it has only met the faults
        is_learned &= model.task.expected(samples.y) == model.task.first_label
    return is_learned


def _unlabelled(path: Path, model: Model, as_labelled: MlptoolError) -> Samples:
    """An imported network may never have met labels. For any other, a file without them is a mistake."""
    if model.stop_reason or model.sample_format.roles or not path.is_file():
        raise as_labelled
    try:
        x = read_samples(path, model)
    except MlptoolError:
        raise as_labelled from None
    return Samples(x, None, f"{len(x):,} samples from {data_name(path)}", (f"No labels were read ({as_labelled}).",))


@dataclass(frozen=True)
class OutputError:
    """How far one output of a regression is from the truth, in its own units."""

    name: str
    rms: float
    worst: float
    r_squared: float | None  # None if the target never varies


@dataclass(frozen=True)
class AlarmShares:
    """How often a model gave its last label, `anomaly` or `unknown`. A share is None if there were no such samples."""

    false: float | None  # of the samples that are known to be usual
    caught: float | None  # of those that are known not to be
    unscored: dict[str, float]  # for each label that could be either


def alarm_shares(task: Task, answers: Array, y: Array) -> AlarmShares | None:
    if not isinstance(task, OpenClassification):
        return None
    is_alarm, expected, is_scored = answers == task.last_label, task.expected(y), task.is_scored(y)
    is_due = expected == task.last_label
    false, caught = (float(is_alarm[rows].mean()) if rows.any() else None for rows in (is_scored & ~is_due, is_due))
    unscored = {label: float(is_alarm[expected == label].mean()) for label in np.unique(expected[~is_scored]).tolist()}
    return AlarmShares(false, caught, unscored)


def score(model: Model, answers: Array, y: Array) -> tuple[float | None, list[OutputError]]:
    """The accuracy or R squared, if the truth allows one; and for a regression, each output's error."""
    scores = model.task.scores(answers, y)
    if not isinstance(model.task, Regression):
        return mean_score(scores), []
    errors = np.abs(answers.reshape(len(y), -1) - y.reshape(len(y), -1))
    rms, worst = np.sqrt(np.mean(errors**2, axis=0)), errors.max(axis=0)
    figures = zip(model.output_names, rms.tolist(), worst.tolist(), map(mean_score, scores[:, None]), strict=True)
    return mean_score(scores), [OutputError(*output) for output in figures]


def recall_of(task: Task, answers: Array, y: Array) -> dict[str, float]:
    """For each right answer that is known, the share of its samples that got it."""
    if not isinstance(task, Classification):
        return {}
    expected = task.expected(y)
    labels = np.unique(expected[task.is_scored(y)])
    return {str(label): float(np.mean(answers[expected == label] == label)) for label in labels}


def hides_small_classes(accuracy: float | None, recall: Mapping[str, float]) -> bool:
    """Whether the classes are so uneven that the mean recall should lead."""
    return accuracy is not None and bool(recall) and abs(sum(recall.values()) / len(recall) - accuracy) > UNEVEN


@dataclass(frozen=True, kw_only=True)
class Mistake(Place):
    label: str
    answer: str


def mistakes(task: Task, samples: Samples, outputs: Array) -> dict[int, Mistake]:
    """By their samples' numbers, the surest first."""
    if not isinstance(task, Classification) or (y := samples.y) is None:
        return {}
    answers = task.answers(outputs)
    wrong = np.flatnonzero((answers != task.expected(y)) & task.is_scored(y))
    surest = wrong[np.argsort(-task.values(outputs[wrong]).max(axis=1), kind="stable")].tolist()
    return {k: Mistake(**vars(samples.place(k)), label=str(y[k]), answer=str(answers[k])) for k in surest}


def confusion(task: Classification, y: Array, chosen: Array) -> tuple[list[str], Array]:
    """The model's labels, then any that only the samples have; and a row of counts per label, a column per answer."""
    places = {str(label): place for place, label in enumerate(task.labels.tolist())}
    truth = [places.setdefault(str(label), len(places)) for label in task.expected(y).tolist()]
    counts = np.zeros((len(places), len(places)), int)
    np.add.at(counts, (np.array(truth), chosen), 1)
    return list(places), counts
