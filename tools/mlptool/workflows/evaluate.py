"""Scoring the integer model on the desktop, and comparing models on samples that none of them has learned."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from mlptool.workflows.shared.events import EventScore, listening_to
from mlptool.workflows.shared.files import as_exported
from mlptool.workflows.shared.pairing import Difference, difference, shared_samples
from mlptool.workflows.shared.results import SILENT, PathName, Reporter, Result, python_only
from mlptool.workflows.shared.scoring import (
    AlarmShares,
    Mistake,
    OutputError,
    Samples,
    alarm_shares,
    confusion,
    mistakes,
    recall_of,
    samples_for,
    score,
)
from mlptool_export.program.fixed_model import FixedModel
from mlptool_export.quantize.quantizer import quantize
from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.model.file import DEFAULT_MODEL
from mlptool_trainer.model.float_model import load
from mlptool_trainer.model.task import Classification


@dataclass(frozen=True, kw_only=True)
class Evaluation(Result):
    model: Path
    format: str
    samples: int
    on_training_samples: bool  # then the accuracy says nothing about new ones
    accuracy: float | None  # R squared for regression; None if the labels allow no score
    mean_recall: float | None  # over the classes
    recall: dict[str, float]
    labels: list[str]  # the model's, then any that only the samples have; empty for regression
    confusion: list[list[int]]  # true label x answer
    wrong: list[Mistake]  # the surest first
    errors: list[OutputError]
    alarms: AlarmShares | None
    events: EventScore | None  # of the recordings as a stream
    fixed: FixedModel = python_only()
    scored_on: Samples = python_only()
    answers: Array = python_only()


@dataclass(frozen=True, kw_only=True)
class EvaluateResult(Evaluation):
    """The figures of the first model."""

    others: list[Evaluation]
    differences: list[Difference]  # of each other model from the first
    failure: str | None  # if a model is below `min_accuracy`


def evaluate(
    data: PathName | None = None,
    model: PathName | Sequence[PathName] = DEFAULT_MODEL,
    *,
    format: str | None = None,
    min_accuracy: float | None = None,
    reporter: Reporter = SILENT,
) -> EvaluateResult:
    """`mlptool evaluate`. Too low an accuracy raises nothing: the result's `failure` tells of it."""
    if min_accuracy is not None and not 0 <= min_accuracy <= 1:
        raise MlptoolError(f"--min-accuracy is a share from 0 to 1, such as 0.95, not {min_accuracy:g}")
    paths = [Path(model)] if isinstance(model, str | PathLike) else list(map(Path, model)) or [DEFAULT_MODEL]
    models = list(map(load, paths))
    parts = shared_samples(paths, models, data) if paths[1:] else [samples_for(paths[0], models[0], data)]
    for note in dict.fromkeys(note for part in parts for note in part.notes):
        reporter.say(note)
    first, *others = everyone = [
        _evaluation(path, quantize(each, format) if format else as_exported(each), part)
        for path, each, part in zip(paths, models, parts, strict=True)
    ]
    differences = [
        difference(*((each.model, each.scored_on, _losses(each, first)) for each in (first, other))) for other in others
    ]
    shortfalls = (_shortfall(each, min_accuracy) for each in everyone if min_accuracy is not None)
    failure = next(filter(None, shortfalls), None)
    return EvaluateResult(**vars(first), others=others, differences=differences, failure=failure)


def _evaluation(path: Path, fixed: FixedModel, samples: Samples) -> Evaluation:
    task, x, y = fixed.task, samples.x, samples.y
    if y is None:
        raise MlptoolError(f"there are no labelled samples to score {path} on; name some: mlptool evaluate DATA")
    outputs = np.vstack([fixed.decode(fixed.run(fixed.encode(x[rows]))) for rows in row_blocks(*x.shape)])
    answers = task.answers(outputs)
    (accuracy, errors), recall = score(fixed.model, answers, y), recall_of(task, answers, y)
    labels, counts = confusion(task, y, outputs.argmax(axis=1)) if isinstance(task, Classification) else ([], y[:0])
    listening = listening_to(fixed, samples.recordings())
    return Evaluation(
        model=path,
        format=fixed.format.name,
        samples=len(y),
        on_training_samples=samples.are_learned,
        accuracy=accuracy,
        mean_recall=statistics.fmean(recall.values()) if recall else None,
        recall=recall,
        labels=labels,
        confusion=counts.tolist(),
        wrong=list(mistakes(task, samples, outputs).values()),
        errors=errors,
        alarms=alarm_shares(task, answers, y),
        events=listening.score() if listening else None,
        fixed=fixed,
        scored_on=samples,
        answers=answers,
    )


def _losses(evaluation: Evaluation, first: Evaluation) -> Array:
    """1 for each mistake; for a regression, the squared errors in variances of the targets."""
    task, y, unit = evaluation.fixed.task, evaluation.scored_on.y, first.scored_on.y
    assert y is not None and unit is not None
    if isinstance(task, Classification):
        return np.asarray((evaluation.answers != task.expected(y)) & task.is_scored(y), float)
    variance = unit.reshape(len(unit), -1).var(axis=0)
    errors = evaluation.answers.reshape(len(y), -1) - y.reshape(len(y), -1)
    return np.asarray(np.mean(errors**2 / np.where(variance > 0, variance, 1), axis=1))


def _shortfall(evaluation: Evaluation, wanted: float) -> str | None:
    task, accuracy = evaluation.fixed.task, evaluation.accuracy
    if accuracy is None:
        return f"{evaluation.model}: these samples allow no score to hold against --min-accuracy"
    if accuracy < wanted:
        return f"{evaluation.model}: {task.describe_score(accuracy)} is below {task.format_score(wanted)}"
    return None
