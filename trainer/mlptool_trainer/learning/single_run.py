"""Training one network once, with the settings that it is given."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.split import split
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.learning.augment import Augmenter, Jitter
from mlptool_trainer.learning.calibration import calibrated
from mlptool_trainer.learning.feed import Feed
from mlptool_trainer.learning.initial_model import initial_model, resumed_model
from mlptool_trainer.learning.loop import INTERRUPTED, Run, Watcher, run_epochs
from mlptool_trainer.learning.network import Network, Objective, draw_weights
from mlptool_trainer.learning.optimizers import L2Penalty
from mlptool_trainer.learning.quantization_grid import QuantizationGrid
from mlptool_trainer.learning.settings import DISTORTIONS, Settings
from mlptool_trainer.learning.targets import Targets, balanced_rows
from mlptool_trainer.learning.teacher import TEACHER_SHARE, Teacher, teacher_options
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Classification


def train_once(
    data: Dataset, options: Mapping[str, Any], watcher: Watcher, resume: Model | None = None, calibrate: bool = True
) -> Model:
    """The model's layers are not yet measured. Without `calibrate`, that step is left to the caller too."""
    settings = Settings(**options)
    model, settings = resumed_model(resume, data, settings) if resume else initial_model(data, settings)
    validation = None
    if settings.validation:
        data, validation = split(data, settings.validation, settings.seed)
        if validation is None:
            raise MlptoolError("there are too few samples to set some aside for validation")

    teacher = None
    if settings.distill:
        part = watcher.part(0, TEACHER_SHARE, "the teacher")
        wide = train_once(data, teacher_options(settings, len(data.x)), part, calibrate=False)  # its student will be
        if wide.stop_reason == INTERRUPTED:
            raise KeyboardInterrupt  # the model that was asked for has not begun to learn
        teacher, watcher = Teacher(wide, model), watcher.part(TEACHER_SHARE, 1)

    random = np.random.default_rng(settings.seed)
    network = _network(model, settings)
    if resume is None:
        draw_weights(network, settings.init, random)
        if settings.bias:  # nothing can be learned about a constant feature, so it must not count
            network.weights[0][:, :-1] *= model.input_low < model.input_high
    already_rounded = resume is not None and resume.number_format == settings.format
    grid = QuantizationGrid(network, settings.format, start=0.0 if already_rounded else None)
    feed, checks = _feed(data, model, network, settings, random, teacher), None
    if validation is not None:
        checks = Feed(validation.x, (model.input_scale, model.input_offset), Targets.of(validation.y, model), network)
    penalty = L2Penalty(network, settings.l2 / len(data.x)) if settings.l2 else None
    run = run_epochs(grid, feed, checks, settings, penalty, random, watcher)
    model = replace(_finished(model, grid, run), number_format=settings.format, settings=options)

    rare_classes_repeated = len(feed) > len(data.x)
    if calibrate and (rare_classes_repeated or settings.smoothing or settings.temperature):
        return calibrated(model, data, settings)
    return model


def _network(model: Model, settings: Settings) -> Network:
    objective = Objective(settings.loss or "squared", settings.sparsity or 0.0, revive=True)
    network = Network(model.sizes, [layer.activation for layer in model.layers], objective, settings.bias)
    for matrix, layer in zip(network.weights, model.layers, strict=True):
        matrix[:, :-1], matrix[:, -1] = layer.weights.T, layer.bias
    return network


def _feed(
    data: Dataset,
    model: Model,
    network: Network,
    settings: Settings,
    random: np.random.Generator,
    teacher: Teacher | None,
) -> Feed:
    targets, shape = Targets.of(data.y, model, settings.smoothing or 0.0), data.sample_format.image_shape
    rows = balanced_rows(targets.index) if settings.balance and isinstance(model.task, Classification) else None
    augment: Augmenter | Jitter | None = None
    if shape is not None and settings.augment in DISTORTIONS:
        augment = Augmenter(shape, data.x, settings.augment == "elastic", random)
    elif settings.augment == "jitter":
        augment = Jitter(np.where(model.input_low < model.input_high, 1 / model.input_scale, 0), random)
    return Feed(data.x, (model.input_scale, model.input_offset), targets, network, rows, augment, teacher)


def _finished(model: Model, grid: QuantizationGrid, run: Run) -> Model:
    layers = []
    for index, (layer, matrix) in enumerate(zip(model.layers, grid.network.weights, strict=True)):
        weights, steps = np.ascontiguousarray(matrix[:, :-1].T, np.float64), None
        if grid.steps:
            steps = grid.steps[index][:, 0].astype(np.float64)
            weights = np.rint(weights / steps) * steps
        layers.append(replace(layer, weights=weights, bias=matrix[:, -1].astype(np.float64), steps=steps))
    curves = {"training error": run.errors, "validation loss": run.validation_losses}
    history = {title: (*model.history.get(title, ()), *curve) for title, curve in curves.items() if curve}
    task = replace(model.task, softmax=grid.network.softmax) if isinstance(model.task, Classification) else model.task
    return replace(model, layers=tuple(layers), task=task, history=history, stop_reason=run.stop_reason)
