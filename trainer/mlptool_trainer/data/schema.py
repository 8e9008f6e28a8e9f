"""The `Schema` that later files must fit, and the `Source` that every kind of data offers."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.sample_format import SampleFormat
from mlptool_trainer.model.task import Classification, OpenClassification, Regression, Task

_SMALLEST_PICTURE = 5  # pixels a side


@dataclass(frozen=True)
class Schema:
    """Of a model, or of the data that one is about to learn from."""

    form: SampleFormat
    sample_length: int
    task: Task
    targets: int  # label columns
    span: tuple[float, float]  # of all raw features
    allows_other_labels: bool = False  # samples may have other labels than the task

    @classmethod
    def of_model(cls, model: Model) -> "Schema":
        targets = model.output_count if isinstance(model.task, Regression) else 1
        span = float(model.raw_range[0].min()), float(model.raw_range[1].max())
        task = model.task.closed if isinstance(model.task, OpenClassification) else model.task
        return cls(model.sample_format, model.sample_length, task, targets, span, task is not model.task)

    @classmethod
    def of_dataset(cls, dataset: Dataset, allows_other_labels: bool = False) -> "Schema":
        task = Regression() if dataset.regression else Classification(np.unique(dataset.y))
        span = float(dataset.x.min()), float(dataset.x.max())
        return cls(dataset.sample_format, dataset.x.shape[1], task, dataset.y[0].size, span, allows_other_labels)

    @property
    def picture_shape(self) -> tuple[int, int] | None:
        """A model that was told nothing about its samples, and has a square number of inputs, may take pictures."""
        side, form = math.isqrt(self.sample_length), self.form
        is_square = side >= _SMALLEST_PICTURE and side * side == self.sample_length
        return form.image_shape or ((side, side) if is_square and not form.roles and form.window == 1 else None)

    @property
    def row_length(self) -> int:
        """The features in a row of a table. It holds a picture at the size that the training table did."""
        shape = self.form.source_shape
        return (math.prod(shape) if shape and self.form.roles else self.sample_length) // self.form.window


class Source(ABC):
    """One part of a data set. A new kind of data is a folder with a subclass, and a case in `finding.py`."""

    takes_table_options: ClassVar[bool] = False
    takes_window_options: ClassVar[bool] = False

    @abstractmethod
    def read(self, options: ReadOptions) -> Dataset:
        """For a new model: decides what a sample is, and records that in the data set's `sample_format`."""

    @abstractmethod
    def read_as(self, schema: Schema) -> Dataset:
        """For a model that there is already: makes samples as its own were made."""
