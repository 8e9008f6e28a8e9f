"""Making a model of a draft: its task, its labels and its scaling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlptool_trainer.arrays import Array, numbers
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.importing.draft import IDENTITY, Draft
from mlptool_trainer.model.contents import Layer
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.formats import FORMATS
from mlptool_trainer.model.sample_format import SampleFormat
from mlptool_trainer.model.task import Classification, Regression, Task

OWN_WEIGHTS = FORMATS["q7"]  # the format that holds those of a quantized file

Normalize = ArrayLike  # a mean and a divisor, or such a pair for each column


@dataclass(frozen=True)
class Imported:
    model: Model
    notes: tuple[str, ...]  # what was decided, for the user to see


def bare_model(
    draft: Draft,
    task: str | None = None,
    labels: Sequence[Any] | Array | None = None,
    normalize: Normalize | None = None,
    normalize_outputs: Normalize | None = None,
) -> Imported:
    """The network with its task and labels. Its ranges are still to be set by `with_ranges`."""
    if task not in (None, "classification", "regression"):
        raise MlptoolError(f"task must be classification or regression, not {task!r}")
    if task == "regression" and (labels is not None or draft.task == "classification"):
        raise MlptoolError("the network has classes, so it cannot be imported for regression")
    notes = []
    task = task or ("classification" if labels is not None else draft.task)
    if task is None:
        task = draft.likely_task or ("classification" if _looks_like_classes(draft) else "regression")
        other = "regression" if task == "classification" else "classification"
        notes.append(f"The file does not say what its outputs mean. Taken as {task}; if not, add --task {other}.")
    meaning: Task = Regression()
    if task == "classification":
        if draft.width == 1:
            draft.two_classes()
        names = np.array(labels) if labels is not None else draft.labels
        names = np.arange(draft.width) if names is None else names
        if names.shape != (draft.width,) or len(set(names.tolist())) != draft.width:
            raise MlptoolError(f"the network has {draft.width} classes, so it needs {draft.width} different labels")
        softmax = draft.layers[-1].activation == IDENTITY if draft.softmax is None else draft.softmax
        meaning = Classification(names, softmax)
    mean, deviation = _repeated_pairs(normalize, draft.inputs, "normalize")
    if normalize_outputs is not None and task != "regression":
        raise MlptoolError("normalize_outputs is for regression; add --task regression")
    output_mean, output_deviation = _repeated_pairs(normalize_outputs, draft.width, "normalize_outputs")
    layers = tuple(map(_with_usable_steps, [*draft.layers[:-1], draft.last_layer()]))
    kept = sum(layer.steps is not None for layer in layers)
    if kept:
        which = "" if kept == len(layers) else f" in {kept} of its {len(layers)} layers"
        notes.append(
            f"The file has {OWN_WEIGHTS.bits}-bit weights{which}, which --{OWN_WEIGHTS.name} exports as they are."
        )
    model = Model(
        layers=layers,
        number_format=OWN_WEIGHTS.name if kept == len(layers) else Model.number_format,
        input_scale=draft.input_scale / deviation,
        input_offset=draft.input_offset - mean / deviation * draft.input_scale,
        input_low=np.zeros(draft.inputs),
        input_high=np.zeros(draft.inputs),
        task=meaning,
        output_scale=draft.scale * output_deviation,
        output_offset=draft.offset * output_deviation + output_mean,
        sample_format=SampleFormat(image_shape=draft.image_shape, columns=draft.columns),
    )
    if not model.is_sound():
        raise MlptoolError("the network has weights or scales that are not finite numbers; its training diverged")
    if own_range := draft.stored_inputs or draft.scaler_range:
        low, high = (end * deviation + mean for end in own_range)
        model = replace(model, input_low=low, input_high=high)
    return Imported(model, tuple(notes))


def _repeated_pairs(pairs: Normalize | None, count: int, name: str) -> tuple[Array, Array]:
    """A mean and a divisor for each of `count` numbers. The pairs repeat, as the columns of a window do."""
    given = numbers((0.0, 1.0) if pairs is None else pairs, name).astype(np.float64)
    if given.ndim not in (1, 2) or given.shape[-1] != 2 or not given.size:
        raise MlptoolError(f"{name} needs a mean and a divisor, or a list with such a pair for each column")
    given = given.reshape(-1, 2)
    if count % len(given):
        raise MlptoolError(f"{name} has {len(given):,} pairs, which do not fit the network's {count:,} numbers")
    if given[:, 1].min() <= 0:
        raise MlptoolError(f"{name} needs a divisor above 0, not {given[:, 1].min():g}; the order is MEAN,DIVISOR")
    return np.resize(given[:, 0], count), np.resize(given[:, 1], count)


def _looks_like_classes(draft: Draft) -> bool:
    """Several outputs on one scale suggest a classifier, unless the shape is that of an autoencoder."""
    alike = np.ptp(draft.scale) <= 1e-6 * np.abs(draft.scale).max() and np.ptp(draft.offset) < 1e-6
    gives_back = min(layer.outputs for layer in draft.layers) < draft.width == draft.inputs
    return bool(draft.width > 1 and alike and not gives_back)


def _with_usable_steps(layer: Layer) -> Layer:
    """Keeps the file's quantization steps only if the weights fit symmetric int8 with them."""
    if layer.steps is None:
        return layer
    steps = np.where(layer.steps > 0, layer.steps, layer.steps.max())  # a neuron of zeros may have none
    return replace(layer, steps=steps if steps.min() > 0 and OWN_WEIGHTS.holds(layer.weights / steps) else None)
