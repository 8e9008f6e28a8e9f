"""The report's part on a classifier's right and wrong answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlptool.workflows.shared.scoring import confusion
from mlptool_trainer.arrays import Array
from mlptool_trainer.model.task import Classification

MOST_MATRIX_CLASSES = 40
MOST_CONFUSIONS = 10
MOST_CONFUSIONS_WITHOUT_MATRIX = 30


class ClassRow(NamedTuple):
    label: str
    samples: int
    recall: float
    answers: list[int]  # how often each was given


class Confusion(NamedTuple):
    label: str
    answer: str
    samples: int
    share: float  # of the label's samples


@dataclass(frozen=True)
class ClassResults:
    classes: list[ClassRow]
    has_matrix: bool
    confusions: list[Confusion]  # the commonest first


def class_results(task: Classification, y: Array, outputs: Array) -> ClassResults:
    answers = outputs.argmax(axis=1)
    names, matrix = confusion(task, y, answers)
    classes = [
        ClassRow(name, sum(row), row[own] / max(sum(row), 1), row)
        for own, (name, row) in enumerate(zip(names, matrix.tolist(), strict=True))
    ]
    has_matrix = len(names) <= MOST_MATRIX_CLASSES
    np.fill_diagonal(matrix, 0)
    pairs = sorted(np.argwhere(matrix).tolist(), key=lambda pair: -matrix[tuple(pair)])
    confusions = [
        Confusion(names[row], names[column], int(matrix[row, column]), matrix[row, column] / classes[row].samples)
        for row, column in pairs[: MOST_CONFUSIONS if has_matrix else MOST_CONFUSIONS_WITHOUT_MATRIX]
    ]
    return ClassResults(classes, has_matrix, confusions)
