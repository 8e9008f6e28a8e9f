"""Teaching a model what it does not know: the answer `unknown` for a classifier, and models of normal data alone."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.data import labels, limits
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.split import halves
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.front_end import FrontEnd
from mlptool_trainer.features.stages.standardise import HIGHEST_GAIN, StandardiseStage
from mlptool_trainer.learning.clustering import find_clusters
from mlptool_trainer.learning.front_ends.candidates import candidates
from mlptool_trainer.learning.scaling import FeatureStatistics
from mlptool_trainer.learning.settings import RAW, Settings
from mlptool_trainer.learning.silence import silent_inputs, with_silence
from mlptool_trainer.model.clusters import MOST_INPUTS, Clusters, nearest_distances
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Anomaly, Classification, Rejecting

ANOMALY_OPTIONS = ("features", "frame", "bands", "seed", "false_alarms")  # the others are a network's
MOST_CLUSTERS = 4  # of a class: measuring so many takes no longer than the usual network's first layer
DRIFT = 0.5  # of an input's deviation within its class: no cluster is narrower, since sensors drift
FINEST = 1 / 256  # of an input's range: nor is it narrower than this, which the board's integers can still resolve
FINEST_WHOLE = 0.5  # for whole numbers, whose centres are whole too
ANOMALY_FALSE_ALARMS, UNKNOWN_FALSE_ALARMS = 0.01, 0.03  # a needless alarm costs more than a needless "unknown"
FEWEST_CHECKED = 5  # samples, to set a threshold by
SHARPNESS = 8.0  # half way to the threshold, the last label then has a probability of 2%
FARTHEST_ANOMALY, FARTHEST_UNKNOWN = 16.0, 4.0  # thresholds; a classifier's scores have less room to spare


def familiar_part(data: Dataset, last_label: str) -> Dataset:
    """Samples that are marked `anomaly` or `unknown` are only for scoring."""
    is_familiar = data.y.astype(str) != last_label
    if not is_familiar.any():
        raise MlptoolError(f"every sample has the label {last_label}, so there is nothing to learn from")
    if is_familiar.all():
        return data
    familiar = data.take(is_familiar)  # beside that label, numbers had become text
    return replace(familiar, y=labels.typed("the data", *labels.distinct(familiar.y)))


def train_anomaly(data: Dataset, options: Mapping[str, Any]) -> Model:
    if others := [name for name in options if name not in ANOMALY_OPTIONS]:
        raise MlptoolError(f"{others[0]} has no meaning for the task anomaly, which trains no network")
    data, settings = familiar_part(data, Anomaly.last_label), Settings(**options)
    front_end = _front_end(data, settings)
    table = data.turned_into([front_end.run(data.x)]) if front_end else data
    columns = FeatureStatistics.of(table.x, table.sample_format.window)
    model = Model(
        layers=(),
        task=Anomaly.of(np.unique(data.y)),
        input_scale=np.ones(len(columns.low)),
        input_offset=np.zeros(len(columns.low)),
        input_low=columns.low,
        input_high=columns.high,
        output_scale=np.empty(0),
        output_offset=np.empty(0),
        whole_inputs=columns.whole,
        byte_inputs=table.x.dtype == np.uint8,
        front_end=front_end,
        sample_format=data.sample_format,
        settings=dict(options),
    )
    clusters = _clusters(model, table, np.zeros(len(table.y), np.intp), settings)
    return replace(model, clusters=replace(clusters, farthest=FARTHEST_ANOMALY))


def with_rejection(model: Model, table: Dataset, settings: Settings) -> Model:
    """`table` holds the inputs that the model's network learned from."""
    model = _with_unknown_last(model)
    task, last = model.task, model.layers[-1]
    assert isinstance(task, Classification) and last.sum_range
    labels = task.labels[task.labels.astype(str) != Rejecting.last_label]
    table = table.take(table.y.astype(str) != Rejecting.last_label)
    classes = np.searchsorted(labels, table.y, sorter=(order := np.argsort(labels)))
    if len(missing := np.delete(labels, order[classes])):
        raise MlptoolError(f"to reject, it needs samples of every class, and there are none of {missing[0]}")
    span = float(np.ptp(last.activation(np.array(last.sum_range)) * model.output_scale.max())) or 1.0
    clusters = replace(_clusters(model, table, order[classes], settings), sharpness=min(SHARPNESS, span / 2))
    return replace(model, task=Rejecting.of(task), clusters=clusters)


def _with_unknown_last(model: Model) -> Model:
    """A class that was recorded under the name `unknown` shares the last output with the distance."""
    task, last = model.task, model.layers[-1]
    assert isinstance(task, Classification)
    order = np.argsort(task.labels.astype(str) == Rejecting.last_label, kind="stable")
    steps = None if last.steps is None else last.steps[order]
    last = replace(last, weights=last.weights[:, order], bias=last.bias[order], steps=steps)
    return replace(model, layers=(*model.layers[:-1], last), task=replace(task, labels=task.labels[order]))


def _front_end(data: Dataset, settings: Settings) -> FrontEnd | None:
    """With nothing to compare on, the usual features are taken, in the form that shows the readings' level too."""
    open_to = candidates(data, settings)
    front_end = next((each for each in open_to if each.shows_level and each.names != RAW), open_to[0]).front_end(data)
    if front_end is None:
        return None
    # A feature that has never changed means nothing to a classifier, but here its first change is the news.
    finish = front_end.stage.finish
    assert isinstance(finish, StandardiseStage)
    finish = replace(finish, gains=np.where(finish.gains == 0, HIGHEST_GAIN, finish.gains).astype(np.int16))
    return replace(front_end, stage=replace(front_end.stage, finish=finish))


def _clusters(model: Model, table: Dataset, classes: Array, settings: Settings) -> Clusters:
    limits.check("to measure distances", table.x.shape[1], MOST_INPUTS, "inputs")
    silent = silent_inputs(model.sample_format, model.front_end, table.x.shape[1], settings.seed)
    finder = _ClusterFinder(table, classes, MOST_CLUSTERS - (silent is not None), settings.seed)
    checks = [finder.distances(learned, checked) for learned, checked in halves(table, settings.seed)]
    checks = [each for each in checks if len(each)]
    if sum(map(len, checks)) < FEWEST_CHECKED:
        raise MlptoolError("there are too few different samples to set a threshold on unlearned ones; record more")
    rate = settings.false_alarms or (UNKNOWN_FALSE_ALARMS if settings.reject else ANOMALY_FALSE_ALARMS)
    # Of n samples and a new one, each is as likely as any other to be the farthest.
    pooled = np.sort(np.concatenate(checks))
    beyond = max(math.floor(rate * (len(pooled) + 1)), 1)
    threshold = max(float(pooled[-beyond]), 1.0)
    false_alarms = max(rate, 1 / (len(pooled) + 1))
    clusters = Clusters(*finder.find(np.arange(len(classes))), threshold, false_alarms, SHARPNESS, FARTHEST_UNKNOWN)
    if silent is None:
        return clusters
    taken_for = (
        model.network.outputs(silent)[:, : classes.max() + 1].argmax(axis=1)
        if model.layers
        else np.zeros(len(silent), np.intp)
    )
    # Without the variations, some of which are hardly more than hiss.
    recorded = slice(len(table.made_from[0].y) if table.made_from else None)
    return with_silence(clusters, silent, taken_for, table.x[recorded], classes[recorded])


class _ClusterFinder:
    def __init__(self, table: Dataset, classes: Array, most: int, seed: int) -> None:
        self._x, self._classes, self._seed = table.x, classes, seed
        columns = FeatureStatistics.of(table.x, 1)
        reach = np.where(columns.high > columns.low, columns.high - columns.low, np.maximum(np.abs(columns.low), 1))
        self._is_whole, self._finest = columns.whole, np.maximum(FINEST * reach, FINEST_WHOLE * columns.whole)
        self._is_picture = table.sample_format.image_shape is not None
        # The network skips zeros, so with many of them there is time for fewer clusters.
        self._count = max(round(most * np.count_nonzero(table.x) / table.x.size), 1)

    def find(self, rows: Array) -> tuple[Array, Array]:
        """The centres and the spreads of every class."""
        random, found = np.random.default_rng(self._seed), []
        for number in range(self._classes.max() + 1):
            x = self._x[rows[self._classes[rows] == number]]
            deviations = x.std(axis=0, dtype=np.float64)
            if self._is_picture:  # a pixel that happened to stay blank can take ink like any other
                deviations = np.maximum(deviations, deviations.max())
            found.append(find_clusters(x, self._count, np.maximum(DRIFT * deviations, self._finest), random))
        count = max(len(centres) for centres, _ in found)  # a class with fewer repeats its own
        centres, spreads = (
            np.array([np.resize(each, (count, x.shape[1])) for each in part]) for part in zip(*found, strict=True)
        )
        return np.rint(centres) if self._is_whole else centres, spreads

    def distances(self, learned: Array, checked: Array) -> Array:
        """Of the `checked` rows, from clusters that know only the `learned` ones."""
        clusters = self.find(learned)
        blocks = (checked[block] for block in row_blocks(len(checked), self._x.shape[1]))
        return np.concatenate(
            [[], *(nearest_distances(self._x[rows], self._classes[rows], *clusters) for rows in blocks)]
        )
