"""What a model's outputs mean: a choice among classes, or amounts in the user's units."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mlptool_trainer.arrays import Array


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
        """One for each thing that it predicts, and 1 if every answer is right."""

    @abstractmethod
    def format_score(self, score: float) -> str: ...

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    def score(self, outputs: Array, y: ArrayLike) -> float:
        return float(self.scores(self.answers(outputs), y).mean())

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

    def scores(self, answers: Array, y: ArrayLike) -> Array:
        return np.array([np.mean(answers == self.expected(y))])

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


class Anomaly(OpenClassification):
    name = "anomaly"
    first_label, last_label = "normal", "anomaly"

    @classmethod
    def of(cls, seen: Array) -> "Anomaly":
        return cls(np.array([cls.first_label, cls.last_label]), seen=seen)

    def expected(self, y: ArrayLike) -> Array:
        is_normal = np.isin(np.ravel(y).astype(str), np.append(self.seen.astype(str), self.first_label))
        return np.where(is_normal, self.first_label, self.last_label)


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
        # A constant target has no variance to explain, so its errors are set against its size.
        variance = np.where(np.ptp(targets, axis=0) > 0, targets.var(axis=0), np.maximum(targets[0] ** 2, 1.0))
        return np.asarray(1 - np.mean((outputs - targets) ** 2, axis=0) / variance)

    def format_score(self, score: float) -> str:
        return f"{score:.4f}"

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name, "labels": None}


def task_from_json(fields: Mapping[str, Any]) -> Task:
    match fields["task"]:
        case Anomaly.name:
            return Anomaly.of(np.array(fields["seen_labels"]))
        case Classification.name if "seen_labels" in fields:
            return Rejecting.of(Classification(np.array(fields["seen_labels"]), bool(fields["softmax"])))
        case Classification.name:
            return Classification(np.array(fields["labels"]), bool(fields["softmax"]))
        case Regression.name:
            return Regression()
    raise ValueError("the task is unknown")
