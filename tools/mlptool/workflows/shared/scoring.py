"""How good a model's answers are."""

from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Classification, OpenClassification, Regression, Task, mean_score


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


def confusion(task: Classification, y: Array, chosen: Array) -> tuple[list[str], Array]:
    """The model's labels, then any that only the samples have; and a row of counts per label, a column per answer."""
    places = {str(label): place for place, label in enumerate(task.labels.tolist())}
    truth = [places.setdefault(str(label), len(places)) for label in task.expected(y).tolist()]
    counts = np.zeros((len(places), len(places)), int)
    np.add.at(counts, (np.array(truth), chosen), 1)
    return list(places), counts
