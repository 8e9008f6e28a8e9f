"""What a model's outputs mean: a choice among classes, or amounts in the user's units."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mlptool_trainer.arrays import Array
from mlptool_trainer.model.fault_names import names_fault, names_normal


class Task(ABC):
    """`outputs` have one column per output. They come from the float model, or are decoded from scores."""

    name: ClassVar[str]
    measure: ClassVar[str]  # what its score is called

    @abstractmethod
    def answers(self, outputs: Array) -> Array:
        """What the model says, in the form of the training data's `y`."""

    @abstractmethod
    def values(self, outputs: Array) -> Array:
        """One number per output, as people read it."""

    @abstractmethod
    def scores(self, answers: Array, y: ArrayLike) -> Array:
        """One for each thing that it predicts: 1 if every answer is right, and NaN if the truth allows no score."""

    @abstractmethod
    def format_score(self, score: float) -> str: ...

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    def score(self, outputs: Array, y: ArrayLike) -> float:
        mean = mean_score(self.scores(self.answers(outputs), y))
        return math.nan if mean is None else mean

    def describe_score(self, score: float) -> str:
        return f"{self.measure} {self.format_score(score)}"


@dataclass(frozen=True, eq=False)
class Classification(Task):
    name = "classification"
    measure = "Accuracy"

    labels: Array  # one per output
    softmax: bool = True  # probabilities are a softmax of the outputs, or else the outputs over their sum

    def answers(self, outputs: Array) -> Array:
        return np.asarray(self.labels[outputs.argmax(axis=-1)])

    def values(self, outputs: Array) -> Array:
        """Each class's share of 1."""
        shares = np.exp(outputs - outputs.max(axis=-1, keepdims=True)) if self.softmax else np.maximum(outputs, 0.0)
        shares = shares + (shares.sum(axis=-1, keepdims=True) == 0)  # no class answered: all are equally likely
        return np.asarray(shares / shares.sum(axis=-1, keepdims=True))

    def expected(self, y: ArrayLike) -> Array:
        """The right answer for samples with these labels."""
        return np.ravel(y)

    def is_scored(self, y: ArrayLike) -> Array:
        """Whether the right answer is known."""
        return np.ones(np.size(y), bool)

    def scores(self, answers: Array, y: ArrayLike) -> Array:
        are_right = (answers == self.expected(y))[self.is_scored(y)]
        return np.array([are_right.mean() if len(are_right) else math.nan])

    def format_score(self, score: float) -> str:
        return f"{score:.2%}"

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name, "labels": self.labels.tolist(), "softmax": self.softmax}


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenClassification(Classification):
    """Its last label is the answer to whatever is unlike the training data."""

    last_label: ClassVar[str]

    seen: Array  # the labels of the training data

    @property
    def closed(self) -> Classification:
        return Classification(self.seen, self.softmax)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"seen_labels": self.seen.tolist()}


class Rejecting(OpenClassification):
    last_label = "unknown"

    @classmethod
    def of(cls, task: Classification) -> "Rejecting":
        """If the task has that label already, it must be its last."""
        labels = task.labels.astype(str)
        return cls(np.append(labels[labels != cls.last_label], cls.last_label), task.softmax, seen=task.labels)

    def expected(self, y: ArrayLike) -> Array:
        labels = np.ravel(y).astype(str)
        return np.where(np.isin(labels, self.labels), labels, self.last_label)


@dataclass(frozen=True, eq=False, kw_only=True)
class Anomaly(OpenClassification):
    name = "anomaly"
    first_label, last_label = "normal", "anomaly"

    faults: tuple[str, ...] = ()  # labels of the training data that were not learned

    @classmethod
    def of(cls, seen: Array, faults: tuple[str, ...] = ()) -> "Anomaly":
        return cls(np.array([cls.first_label, cls.last_label]), seen=seen, faults=faults)

    def expected(self, y: ArrayLike) -> Array:
        """A label that is neither known as normal nor as a fault stays as it is."""
        labels, places = np.unique(np.ravel(y).astype(str), return_inverse=True)
        return np.array([self._meaning(label) for label in labels.tolist()], str)[places]

    def is_scored(self, y: ArrayLike) -> Array:
        return np.isin(self.expected(y), self.labels)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | ({"fault_labels": list(self.faults)} if self.faults else {})

    def _meaning(self, label: str) -> str:
        if label in self.seen.astype(str):
            return self.first_label
        if label in self.faults or names_fault(label):
            return self.last_label
        return self.first_label if names_normal(label) else label


@dataclass(frozen=True)
class Regression(Task):
    name = "regression"
    measure = "R squared"

    def answers(self, outputs: Array) -> Array:
        return outputs[..., 0] if outputs.shape[-1] == 1 else outputs

    def values(self, outputs: Array) -> Array:
        return outputs

    def scores(self, answers: Array, y: ArrayLike) -> Array:
        """Each output's R squared. It is below 0 if always answering the mean would have done better."""
        outputs = answers.reshape(len(answers), -1)
        targets = np.asarray(y, np.float64).reshape(outputs.shape)
        variance = np.where(np.ptp(targets, axis=0) > 0, targets.var(axis=0), math.nan)
        return np.asarray(1 - np.mean((outputs - targets) ** 2, axis=0) / variance)

    def format_score(self, score: float) -> str:
        return f"{score:.4f}"

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name, "labels": None}


def mean_score(scores: Array) -> float | None:
    """Of those that are defined."""
    defined = scores[~np.isnan(scores)]
    return float(defined.mean()) if len(defined) else None


def task_from_json(fields: Mapping[str, Any]) -> Task:
    match fields["task"]:
        case Anomaly.name:
            return Anomaly.of(np.array(fields["seen_labels"]), tuple(map(str, fields.get("fault_labels", ()))))
        case Classification.name if "seen_labels" in fields:
            return Rejecting.of(Classification(np.array(fields["seen_labels"]), bool(fields["softmax"])))
        case Classification.name:
            return Classification(np.array(fields["labels"]), bool(fields["softmax"]))
        case Regression.name:
            return Regression()
    raise ValueError("the task is unknown")
