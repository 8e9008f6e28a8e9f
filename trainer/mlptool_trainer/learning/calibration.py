"""Correcting how sure a trained network is. It all goes into the last layer, so that a board agrees."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.learning.network import TINY
from mlptool_trainer.learning.settings import Settings
from mlptool_trainer.learning.targets import output_numbers
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Classification

TEMPERATURES = (0.33, 0.4, 0.5, 0.6, 0.7, 0.85, 1.0, 1.1, 1.25, 1.5, 2.0, 3.0, 5.0, 10.0)
MOST_ROUNDS = 20  # of iterative scaling
CLOSE_ENOUGH = 0.01  # a class's mean probability may differ from its share by this part of that share


def takes_temperature(model: Model) -> bool:
    """Only with no activation after it does scaling the last layer scale the outputs."""
    return model.layers[-1].activation.name == "identity"


def takes_shifts(model: Model) -> bool:
    """Only before a softmax does a class's bias multiply its odds."""
    return takes_temperature(model) and isinstance(model.task, Classification) and model.task.softmax


def with_temperature(model: Model, temperature: float) -> Model:
    """Above 1, probabilities come closer together and amounts closer to their mean."""
    last = model.layers[-1]
    if last.steps is None:
        last = replace(last, weights=last.weights / temperature)
    else:  # the weights must stay whole multiples of their steps
        steps = last.steps / temperature
        last = replace(last, weights=np.rint(last.weights / last.steps) * steps, steps=steps)
    return replace(model, layers=(*model.layers[:-1], replace(last, bias=last.bias / temperature)))


def calibrated(model: Model, data: Dataset, settings: Settings) -> Model:
    """The model at its temperature, with each class's mean probability over `data` equal to its share.

    Smoothing makes a network doubt everything, so it always needs a temperature; if none is known, `data` gives one.
    The model's settings record it, so that resuming can take it back. Matching the shares twice does no harm.
    """
    temperature = settings.temperature
    if takes_shifts(model) and settings.bias:
        assert isinstance(model.task, Classification)
        outputs = model.outputs(data.x)
        if settings.smoothing and temperature is None:
            temperature = best_temperature(model, outputs, data.y)
        odds = np.exp(_by_class(outputs) / (temperature or 1.0))
        shifts = np.log(_share_factors(odds, output_numbers(model.task.labels, data.y)))
    else:
        shifts = np.zeros(model.output_count)
    if temperature:
        model = replace(with_temperature(model, temperature), settings={**model.settings, "temperature": temperature})
    last = model.layers[-1]
    return replace(model, layers=(*model.layers[:-1], replace(last, bias=last.bias + shifts)))


def best_temperature(model: Model, outputs: Array, y: Array) -> float | None:
    """For these outputs of the model and their true answers. None if the model can make no use of one."""
    if takes_shifts(model):
        assert isinstance(model.task, Classification)
        return _descend(TEMPERATURES, partial(_surprise, _by_class(outputs), output_numbers(model.task.labels, y)))
    if isinstance(model.task, Classification) or not takes_temperature(model):
        return None
    cautious = TEMPERATURES[TEMPERATURES.index(1.0) :]  # stretching amounts could carry them far beyond any target
    return _descend(cautious, lambda temperature: float(squared_errors(model, outputs, y, temperature).mean()))


def squared_errors(model: Model, outputs: Array, y: Array, temperature: float) -> Array:
    """Each sample's, once calibrated. For classes it is the Brier score, which is steadier than accuracy."""
    outputs = _at_temperature(model, outputs, temperature)
    if isinstance(model.task, Classification):
        errors, classes = _probabilities(model, outputs, y)
        errors[np.arange(len(y)), classes] -= 1
    else:
        errors = (outputs - y.reshape(outputs.shape)) / model.output_scale
    return np.asarray(np.square(errors).sum(axis=1))


def calibrated_accuracy(model: Model, outputs: Array, y: Array, temperature: float) -> float:
    """Once calibrated as for `squared_errors`, so that repeating rare classes does not count against the model."""
    outputs = _at_temperature(model, outputs, temperature)
    return model.accuracy(_probabilities(model, outputs, y)[0] if takes_shifts(model) else outputs, y)


def _descend(temperatures: Sequence[float], loss: Callable[[float], float]) -> float:
    """Walks from 1 up or else down, for as long as the loss falls."""
    loss, place = cache(loss), temperatures.index(1.0)
    for step in 1, -1:
        while 0 <= place + step < len(temperatures) and loss(temperatures[place]) > loss(temperatures[place + step]):
            place += step
    return temperatures[place]


def _at_temperature(model: Model, outputs: Array, temperature: float) -> Array:
    return np.asarray(model.output_offset + (outputs - model.output_offset) / temperature)


def _by_class(outputs: Array) -> Array:
    """Classes x samples, along which numpy is several times faster; and with each sample's highest at 0."""
    scores = np.ascontiguousarray(outputs.T)
    return np.asarray(scores - scores.max(axis=0))


def _surprise(scores: Array, classes: Array, temperature: float) -> float:
    """The cross-entropy, as if one more sample had another's label: a few right answers do not prove certainty."""
    odds = np.exp(scores / temperature)
    factors = _share_factors(odds, classes)
    surprises = np.minimum(np.log(factors @ odds) - scores / temperature - np.log(factors)[:, None], -np.log(TINY))
    return float(surprises[classes, np.arange(len(classes))].sum() + surprises.mean(axis=1)[classes].mean())


def _probabilities(model: Model, outputs: Array, y: Array) -> tuple[Array, Array]:
    """With the shares matched; and each sample's class."""
    assert isinstance(model.task, Classification)
    classes = output_numbers(model.task.labels, y)
    shifts = np.log(_share_factors(np.exp(_by_class(outputs)), classes)) if takes_shifts(model) else 0
    return model.probabilities(outputs + shifts), classes


def _share_factors(odds: Array, classes: Array) -> Array:
    """On each class's odds, so that the softmax's mean is the classes' shares (iterative scaling)."""
    counts, factors = np.bincount(classes, minlength=len(odds)), np.ones(len(odds))
    for _ in range(MOST_ROUNDS):
        expected = factors * (odds @ (1 / (factors @ odds)))
        # A class without samples, as a resumed model may have, is left alone.
        ratios = np.where((counts > 0) & (expected > 0), counts / np.maximum(expected, TINY), 1)
        if np.abs(ratios - 1).max() < CLOSE_ENOUGH:
            break
        factors *= ratios
    return factors
