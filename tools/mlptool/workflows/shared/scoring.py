"""The samples on which a command checks a model, and how good its answers are."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mlptool.workflows.shared.results import PathName
from mlptool_export.quantize.comparison import made_up_samples
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.held_out import load_held_out
from mlptool_trainer.data.reading import read_samples, read_test_data
from mlptool_trainer.data.training_data import FROM_LEARNED_RECORDINGS, NOTHING_HELD_OUT
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Classification, OpenClassification, Regression, Task, mean_score


@dataclass(frozen=True)
class Samples:
    x: Array
    y: Array | None  # None if they are made up, or have no labels
    description: str
    notes: tuple[str, ...] = ()
    are_learned: bool = False  # nothing was held out, so they are the training samples

    @property
    def are_new(self) -> bool:
        """Whether a score on them says how the model will do on new recordings."""
        return not self.are_learned and FROM_LEARNED_RECORDINGS not in self.notes


def samples_for(model_path: Path | None, model: Model, data: PathName | None) -> Samples:
    """The named data, else the model's held-out samples, else random inputs."""
    if data is not None:
        try:
            named = read_test_data(Path(data), model)
        except MlptoolError as as_labelled:
            return _unlabelled(Path(data), model, as_labelled)
        return Samples(named.x, named.y, f"{len(named.x):,} samples from {data}", named.notes)
    if kept := model_path and load_held_out(model_path, model):
        are_learned = NOTHING_HELD_OUT in kept.notes
        kind = "training samples" if are_learned else "samples" if kept.notes else "held-out samples"
        kind = "samples from learned recordings" if FROM_LEARNED_RECORDINGS in kept.notes else kind
        return Samples(kept.x, kept.y, f"{len(kept.x):,} {kind}", kept.notes, are_learned)
    x = made_up_samples(model)
    return Samples(x, None, f"{len(x)} random inputs, as no held-out samples came with the model")


def _unlabelled(path: Path, model: Model, as_labelled: MlptoolError) -> Samples:
    """An imported network may never have met labels. For any other, a file without them is a mistake."""
    if model.stop_reason or model.sample_format.roles or not path.is_file():
        raise as_labelled
    try:
        x = read_samples(path, model)
    except MlptoolError:
        raise as_labelled from None
    return Samples(x, None, f"{len(x):,} samples from {path}", (f"No labels were read ({as_labelled}).",))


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


def confusion(task: Classification, y: Array, chosen: Array) -> tuple[list[str], Array]:
    """The model's labels, then any that only the samples have; and a row of counts per label, a column per answer."""
    places = {str(label): place for place, label in enumerate(task.labels.tolist())}
    truth = [places.setdefault(str(label), len(places)) for label in task.expected(y).tolist()]
    counts = np.zeros((len(places), len(places)), int)
    np.add.at(counts, (np.array(truth), chosen), 1)
    return list(places), counts
