"""One run of training for a time-delay network."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.stages.standardise import DEVIATION
from mlptool_trainer.learning.calibration import best_temperature, with_temperature
from mlptool_trainer.learning.layers import LayeredNetwork, Pooling, TimeDelayLayer
from mlptool_trainer.learning.loop import Watcher, run_epochs
from mlptool_trainer.learning.network import Objective
from mlptool_trainer.learning.quantization_grid import QuantizationGrid
from mlptool_trainer.learning.settings import TIME_DELAY_OPTIONS, Settings
from mlptool_trainer.learning.time_delay.motion import motion_recipe
from mlptool_trainer.learning.time_delay.recipe import EXAMPLES, Recipe
from mlptool_trainer.learning.time_delay.sound import sound_recipe
from mlptool_trainer.model.activations import Activation
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.layer import Layer
from mlptool_trainer.model.limits import check_sizes
from mlptool_trainer.model.task import Classification
from mlptool_trainer.model.time_delay import TimeDelay

BATCHES = 50  # in an epoch: they are drawn afresh, so there is no pass over the data to count
RATE, WEIGHT_DECAY = 0.006, 0.1
RESUMED_RATE = 0.002  # without batch normalisation, whose statistics have become part of the weights
MOST_VARIED = 4096  # windows, among the inputs of the last layer that clusters are fitted to


def recipe_for(data: Dataset, options: Mapping[str, Any], resume: Model | None = None) -> Recipe:
    if data.regression or data.sample_format.window == 1 or data.sample_format.is_drawing:
        raise MlptoolError("time-delay layers tell classes apart in sound, or in a log with --window")
    if others := [name for name in options if name not in TIME_DELAY_OPTIONS]:
        raise MlptoolError(f"{others[0]} has no meaning for time-delay layers")
    if len(labels := np.unique(data.y)) < 2:
        raise MlptoolError(f"every sample has the label {labels[0]}; training needs at least two classes")
    make = sound_recipe if data.sample_format.is_sound else motion_recipe
    recipe = make(data, Settings(**options), resume.front_end if resume else None)
    if resume and (earlier := resume.time_delay):
        shapes = tuple(zip(earlier.spans, earlier.strides, strict=True))
        return replace(recipe, shapes=shapes, widths=earlier.widths[1:], pooling=earlier.pooling)
    return recipe


def train_time_delay(
    data: Dataset, recipe: Recipe, options: Mapping[str, Any], watcher: Watcher, resume: Model | None = None
) -> Model:
    """`hidden` gives the layers' widths, and its last serves those that are left. One dense layer follows them."""
    usual: dict[str, Any] = {"epochs": math.ceil(recipe.steps / BATCHES), "batch_size": recipe.batch_size}
    usual |= {"rate": RESUMED_RATE if resume else RATE, "weight_decay": WEIGHT_DECAY, "smoothing": recipe.smoothing}
    settings, labels, given = (
        Settings(**{**usual, **options}),
        np.unique(data.y),
        options.get("hidden") or recipe.widths,
    )
    widths = (recipe.standardise.count, *given, *given[-1:] * len(recipe.shapes))[: len(recipe.shapes) + 1]
    check_sizes((*widths, len(labels)))
    layers = [
        TimeDelayLayer(width, *shape, outputs, normalises=not resume, sparsity=settings.sparsity or 0.0)
        for width, shape, outputs in zip(widths, recipe.shapes, widths[1:], strict=False)
    ]
    sizes, last = (widths[-1] * len(recipe.pooling), len(labels)), Activation("identity")
    network = LayeredNetwork([*layers, Pooling(recipe.pooling)], sizes, [last], Objective("cross-entropy"))
    random, matrices = np.random.default_rng(settings.seed), network.matrices(network.parameters)
    for matrix in matrices:
        matrix[:, :-1] = random.uniform(-1, 1, matrix[:, :-1].shape) / math.sqrt(matrix.shape[1])
    if resume:
        _take_weights(matrices, resume, labels)
    grid, feed = QuantizationGrid(network, settings.format), _Feed(recipe, data.class_numbers(), settings, random)
    run = run_epochs(grid, feed, None, settings, None, random, watcher)

    steps: list[Array | None] = [each[:, 0].astype(np.float64) for each in grid.steps] or [None] * len(matrices)
    sliding = []
    for number, layer in enumerate(layers, 1):
        factors, shifts = layer.folded()
        factors /= DEVIATION if number == 1 else 1
        sliding.append(_layer(matrices[number], steps[number], Activation("relu"), factors, shifts))
    model = Model(
        layers=(_layer(matrices[0], steps[0], last, np.ones(len(labels)), np.zeros(len(labels))),),
        task=Classification(labels),
        input_scale=np.ones(sizes[0]),
        input_offset=np.zeros(sizes[0]),
        input_low=np.zeros(sizes[0]),
        input_high=np.zeros(sizes[0]),
        output_scale=np.ones(len(labels)),
        output_offset=np.zeros(len(labels)),
        front_end=recipe.front_end,
        time_delay=TimeDelay(widths[0], tuple(sliding), tuple(stride for _, stride in recipe.shapes), recipe.pooling),
        number_format=settings.format,
        # A stream answers when the last layer has a new position.
        sample_format=replace(data.sample_format, step=_step(data, recipe)),
        history={"training error": (*(resume.history["training error"] if resume else ()), *run.errors)},
        settings=dict(options),
        stop_reason=run.stop_reason,
    )
    return _measured(model, data, recipe, bool(settings.smoothing))


def pooled_table(model: Model, data: Dataset, recipe: Recipe) -> Dataset:
    """The inputs of the last layer: for each sample, and then for varied windows."""
    assert model.time_delay
    pooled = [model.network_inputs(data.x[rows]) for rows in row_blocks(*data.x.shape)]
    rows, random = [np.arange(len(data.y))], np.random.default_rng(0)
    for _ in range(min(4 * len(data.y), MOST_VARIED) // EXAMPLES + 1):
        features, drawn = _varied(recipe, random)
        pooled.append(model.time_delay.run(features))
        rows.append(drawn)
    return Dataset(np.vstack(pooled), data.y[np.concatenate(rows)], made_from=(data, np.concatenate(rows)))


class _Feed:
    def __init__(self, recipe: Recipe, classes: Array, settings: Settings, random: np.random.Generator) -> None:
        self._recipe, self._classes, self._size, self._random = recipe, classes, settings.batch_size, random
        count, smoothing = classes.max() + 1, settings.smoothing or 0.0
        self._targets = (np.eye(count) * (1 - smoothing) + smoothing / count).astype(np.float32)
        self.variance = float(1 - 1 / count)

    def __len__(self) -> int:
        return BATCHES * self._size

    def batches(self, size: int, random: np.random.Generator | None = None) -> Iterator[tuple[Array, Array]]:
        for _ in range(BATCHES):
            features, rows = self._recipe.draw(size, self._random)
            yield self._recipe.scaled(features), self._targets[:, self._classes[rows]]


def _step(data: Dataset, recipe: Recipe) -> int:
    """Events are looked for at every position. Otherwise, the stream keeps as near to the data's step as it can."""
    if recipe.pooling == ("max",):
        return recipe.period
    return recipe.period * max(round(data.sample_format.step / recipe.period), 1)


def _take_weights(matrices: list[Array], model: Model, labels: Array) -> None:
    """A label that the model lacks keeps its random weights."""
    assert model.time_delay
    for number, layer in enumerate(model.time_delay.layers, 1):
        matrices[number][:] = np.column_stack([layer.weights.T * (DEVIATION if number == 1 else 1), layer.bias])
    rows = np.column_stack([model.layers[0].weights.T, model.layers[0].bias])
    known = dict(zip(model.output_names, rows, strict=False))
    for row, label in zip(matrices[0], labels, strict=True):
        row[:] = known.get(str(label), row)


def _layer(matrix: Array, steps: Array | None, activation: Activation, factors: Array, shifts: Array) -> Layer:
    weights = matrix[:, :-1].T * factors
    if steps is not None:  # the weights must stay whole multiples of their steps
        weights, steps = np.rint(matrix[:, :-1].T / steps) * (steps * factors), steps * factors
    return Layer(np.ascontiguousarray(weights), matrix[:, -1] + shifts, activation, steps=steps)


def _varied(recipe: Recipe, random: np.random.Generator) -> tuple[Array, Array]:
    """Rows of features as the front end gives them."""
    features, rows = recipe.draw(EXAMPLES, random)
    return np.rint(DEVIATION * recipe.scaled(features)).reshape(EXAMPLES, -1), rows


def _measured(model: Model, data: Dataset, recipe: Recipe, is_smoothed: bool) -> Model:
    """On varied windows, whose sums range further than those of the recordings. They also take back any smoothing."""
    assert model.time_delay
    (features, rows), sliding = _varied(recipe, np.random.default_rng(0)), model.time_delay
    measured = (
        layer.measured_on(inputs.reshape(-1, layer.inputs), sums, may_reorder=False)
        for layer, (inputs, sums) in zip(sliding.layers, sliding.layer_by_layer(features), strict=True)
    )
    pooled, head = sliding.run(features), model.network
    if is_smoothed:
        head = with_temperature(head, best_temperature(head, head.outputs(pooled), data.y[rows]) or 1.0)
    sliding = replace(sliding, layers=tuple(measured), means=tuple(pooled.mean(axis=0).tolist()))
    return replace(model, layers=head.measured_on(pooled).layers, input_high=pooled.max(axis=0), time_delay=sliding)
