"""Data sets from the arrays of IDX and numpy files."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data import labels, limits
from mlptool_trainer.data.arrays.in_memory import LONGEST_SIDE
from mlptool_trainer.data.dataset import Dataset, Provenance
from mlptool_trainer.data.images.pixel_rows import are_pixels, as_pictures, fitted_samples, pictures_if_any
from mlptool_trainer.data.options import ReadOptions
from mlptool_trainer.data.schema import Schema, Source
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.pen import pen_samples
from mlptool_trainer.model.sample_format import SampleFormat, usual_step
from mlptool_trainer.model.task import Classification

_NARROWEST_PICTURE = 3  # pixels


@dataclass(frozen=True)
class ArraySource(Source):
    path: Path
    x: Array
    y: Array

    def read(self, options: ReadOptions) -> Dataset:
        y, task = _targets(self.path, _checked_labels(self.path, self.x, self.y), options.label_task)
        x = _checked_samples(self.path, self.x)
        dataset = Dataset(x.reshape(len(x), -1), y, task == "regression", notes=(f"Task: {options.task or task}.",))
        dataset = replace(dataset, provenance=Provenance.of_array(self.path, len(x)))
        if options.strokes:
            return replace(dataset, x=_drawings(self.path, x), sample_format=SampleFormat().of_drawings())
        if x.ndim != 3:
            return pictures_if_any(self.path, dataset, options)
        short, long = sorted(x.shape[1:])
        has_picture_shape = x.dtype == np.uint8 or options.size or long <= LONGEST_SIDE * short
        if short >= _NARROWEST_PICTURE and has_picture_shape and are_pixels(x):
            return as_pictures(dataset, (x.shape[1], x.shape[2]), options)
        return replace(dataset, sample_format=SampleFormat(window=x.shape[1], step=usual_step(x.shape[1])))

    def read_as(self, schema: Schema) -> Dataset:
        path, y = self.path, _checked_labels(self.path, self.x, self.y)
        x, provenance = array_samples(path, self.x, schema), Provenance.of_array(path, len(y))
        if isinstance(schema.task, Classification):
            known = schema.task.labels
            y = known[y.argmax(axis=1)] if y.shape[1:] == known.shape else y
            if y.ndim != 1:
                raise MlptoolError(f"{path}: has {y.shape[1]} labels for each sample, and the model takes one")
            y = labels.known(schema, *labels.distinct(y), lambda row: f"{path}, sample {row + 1}")
            return Dataset(x, y, sample_format=schema.form, provenance=provenance)
        y = y.reshape(len(y), -1)
        if y.dtype.kind not in "iuf" or y.shape[1] != schema.targets:
            raise MlptoolError(f"{path}: the model predicts {schema.targets} numbers, and these labels are not that")
        return Dataset(x, y.astype(np.float64), regression=True, sample_format=schema.form, provenance=provenance)


def array_samples(source: Path, x: Array, schema: Schema) -> Array:
    x = _checked_samples(source, x)
    return _drawings(source, x) if schema.form.is_drawing else fitted_samples(source, x, schema)


def _drawings(source: Path, x: Array) -> Array:
    if x.shape[2:] != (2,) and (x.ndim != 2 or x.shape[1] % 2):
        raise MlptoolError(f"{source}: strokes need samples x points x 2, and its samples have the shape {x.shape}")
    return np.atleast_2d(pen_samples(x))


def _targets(source: Path, y: Array, task: str | None) -> tuple[Array, str]:
    """The labels as a data set holds them, and their task."""
    if y.ndim == 2 and task != "regression" and np.isin(y, (0, 1)).all() and np.all(y.sum(axis=1) == 1):
        y = y.argmax(axis=1)  # one-hot
    numeric = y.dtype.kind in "iuf"
    task = task or ("classification" if not numeric else "regression" if y.ndim == 2 else labels.guess_task(y))
    if task is None:
        raise MlptoolError(
            f"{source}: its labels could be classes or amounts; give --task classification or regression"
        )
    if task == "regression" and numeric:
        return y.reshape(len(y), -1).astype(np.float64), task
    if task == "classification" and y.ndim == 1:
        return labels.typed(source, *labels.distinct(y)), task
    raise MlptoolError(f"{source}: its labels do not suit --task {task}")


def _checked_samples(source: Path, x: Array) -> Array:
    if x.dtype.kind not in "biuf":
        raise MlptoolError(f"{source}: its samples must be numbers")
    limits.check_samples(source, len(x), x[0].size, x.itemsize)
    x = x.astype(np.uint8) if x.dtype.kind == "b" else x.astype(x.dtype.newbyteorder("="), copy=False)
    _check_finite(source, x, "sample")
    return x[:, None] if x.ndim == 1 else x[..., 0] if x.ndim == 4 and x.shape[3] == 1 else x


def _checked_labels(source: Path, x: Array, y: Array) -> Array:
    if len(x) != len(y) or y.ndim > 2:
        raise MlptoolError(f"{source}: has {len(x):,} samples, but labels of shape {y.shape}")
    _check_finite(source, y, "label")
    y = y.astype(np.int64) if y.dtype.kind == "b" else y
    return y[:, 0] if y.shape[1:] == (1,) else y


def _check_finite(source: Path, values: Array, noun: str) -> None:
    if values.dtype.kind == "f" and not max(-float(values.min()), float(values.max())) < limits.MAGNITUDE:
        rows = values.reshape(len(values), -1)
        row, column = np.argwhere(~(np.abs(rows.astype(np.float64)) < limits.MAGNITUDE))[0]
        raise MlptoolError(
            f"{source}, {noun} {row + 1}, column {column + 1}: {rows[row, column]} is not a usable number"
        )
