"""The model that training fills in: its shape, labels and scaling, new or taken from an earlier model."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.learning.calibration import with_temperature
from mlptool_trainer.learning.defaults import complete
from mlptool_trainer.learning.scaling import FeatureStatistics, input_scaling, output_scaling
from mlptool_trainer.learning.settings import Settings
from mlptool_trainer.model.activations import Activation
from mlptool_trainer.model.contents import Layer
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.limits import check_sizes
from mlptool_trainer.model.task import Classification, Regression

LARGEST_VALUE = 1e30  # training runs in float32


def initial_model(data: Dataset, settings: Settings) -> tuple[Model, Settings]:
    """A model of zero weights, and the settings completed for it."""
    task = Regression() if data.regression else _classification(data)
    values = data.y.reshape(len(data.y), -1).astype(np.float64) if data.regression else None
    outputs = len(task.labels) if isinstance(task, Classification) else data.y[0].size
    sizes = (data.x.shape[1], *settings.hidden, outputs)
    check_sizes(sizes)
    check_sizes((data.x.shape[1], *settings.distill, outputs))
    last = settings.activation if settings.output_activation == "same" else settings.output_activation
    names = [settings.activation] * len(settings.hidden) + [last]
    activations = [Activation.named(name, settings.alpha, settings.beta) for name in names]
    settings = complete(settings, data, last)

    columns = _statistics(data)
    if settings.shared_scale is None:
        settings = replace(settings, shared_scale=data.sample_format.image_shape is not None or columns.alike())
    scale, offset = input_scaling(columns, settings.scaling, settings.bias, bool(settings.shared_scale))
    output_scale, output_offset = output_scaling(values, outputs, activations[-1], settings.loss or "")
    layers = (
        Layer(np.zeros(shape), np.zeros(shape[1]), activation)
        for shape, activation in zip(pairwise(sizes), activations, strict=True)
    )
    model = Model(
        layers=tuple(layers),
        input_scale=scale,
        input_offset=offset,
        input_low=columns.low,
        input_high=columns.high,
        whole_inputs=columns.whole,
        byte_inputs=data.x.dtype == np.uint8,
        task=task,
        output_scale=output_scale,
        output_offset=output_offset,
        sample_format=data.sample_format,
    )
    return model, settings


def resumed_model(model: Model, data: Dataset, settings: Settings) -> tuple[Model, Settings]:
    """The earlier model, with its ranges widened to the new data, and the settings completed for it."""
    if data.x.shape[1] != model.sample_length:
        raise MlptoolError(f"the model takes {model.sample_length} features, but the data has {data.x.shape[1]}")
    theirs, ours = data.sample_format.columns, model.sample_format.columns
    if theirs and ours and theirs != ours:
        raise MlptoolError("the data's columns differ from the model's; without options on reading, they match by name")
    if data.regression != isinstance(model.task, Regression):
        raise MlptoolError("one of the model and the data is for classes and the other for regression")
    if not isinstance(model.task, Classification):
        if data.y[0].size != model.output_count:
            raise MlptoolError(f"the model has {model.output_count} outputs, but the data has {data.y[0].size}")
    else:
        model = _with_labels_of(model, model.task, data.y)
    if (
        settings.loss is None
        and isinstance(model.task, Classification)
        and not model.task.softmax
        and not model.settings
    ):
        settings = replace(settings, loss="squared")
    last = model.layers[-1]
    if isinstance(model.task, Classification) and model.task.softmax and last.activation.name == "clip":
        # A quantized file clamps its scores, and beyond the clamp nothing could be learned.
        model = replace(model, layers=(*model.layers[:-1], replace(last, activation=Activation("identity"))))
    if not model.input_scale.all():  # a feature that an imported model ignores
        ignored, first = model.input_scale == 0, model.layers[0]
        bias = first.bias + model.input_offset[ignored] @ first.weights[ignored]
        layers = (replace(first, weights=first.weights * ~ignored[:, None], bias=bias), *model.layers[1:])
        model = replace(
            model, layers=layers, input_scale=np.where(ignored, np.abs(model.input_scale).max(), model.input_scale)
        )
    if temperature := model.settings.get("temperature"):  # training goes on from where it was before calibration
        model = with_temperature(model, 1 / temperature)
    return with_ranges_of(model, data), complete(settings, data, model.layers[-1].activation.name)


def _with_labels_of(model: Model, task: Classification, y: Array) -> Model:
    """A new label gets an output of its own, which starts as the mean of the others."""
    if task.labels.dtype.kind == "U" != y.dtype.kind:
        raise MlptoolError(f"the model's labels are text, such as {str(task.labels[0])!r}, and the data's are numbers")
    labels = task.labels.astype(str) if y.dtype.kind == "U" else task.labels
    if new := sorted(set(np.unique(y).tolist()) - set(labels.tolist())):
        labels = np.append(labels, new)

    def widened(values: Array) -> Array:
        return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, len(labels) - len(task.labels))], "mean")

    last = model.layers[-1]
    steps = None if last.steps is None else widened(last.steps)
    return replace(
        model,
        layers=(*model.layers[:-1], replace(last, weights=widened(last.weights), bias=widened(last.bias), steps=steps)),
        task=replace(task, labels=labels),
        output_scale=widened(model.output_scale),
        output_offset=widened(model.output_offset),
    )


def with_ranges_of(model: Model, data: Dataset) -> Model:
    """The model with its inputs' ranges widened to hold these samples too."""
    columns = _statistics(data)
    return replace(
        model,
        input_low=np.minimum(model.input_low, columns.low),
        input_high=np.maximum(model.input_high, columns.high),
        whole_inputs=model.whole_inputs and columns.whole,
        byte_inputs=model.byte_inputs and columns.whole and 0 <= columns.low.min() <= columns.high.max() <= 255,
    )


def _classification(data: Dataset) -> Classification:
    labels = np.unique(data.y)
    if len(labels) < 2:
        raise MlptoolError(
            f"every sample has the label {labels[0]}; training needs at least two classes. "
            "To learn that such samples are normal, give --task anomaly"
        )
    return Classification(labels)


def _statistics(data: Dataset) -> FeatureStatistics:
    for name, values in ("feature", data.x), ("target", data.y if data.regression else np.zeros(1)):
        if max(-float(values.min()), float(values.max())) > LARGEST_VALUE:
            raise MlptoolError(f"a {name} is beyond {LARGEST_VALUE:g}, the limit for training")
    return FeatureStatistics.of(data.x, data.sample_format.window)
