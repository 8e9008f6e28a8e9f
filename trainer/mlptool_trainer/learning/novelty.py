"""Novelty detection: clusters of the training data, a threshold on the distance from them, and `--reject`."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.data import limits
from mlptool_trainer.data.dataset import Dataset, changes
from mlptool_trainer.data.split import halves
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.front_end import FrontEnd
from mlptool_trainer.features.stages.standardise import GAIN_BITS, StandardiseStage
from mlptool_trainer.learning.augment import Augmenter
from mlptool_trainer.learning.clustering import find_clusters
from mlptool_trainer.learning.counter_examples import silent_inputs, with_silence
from mlptool_trainer.learning.scaling import FeatureStatistics
from mlptool_trainer.learning.settings import Settings
from mlptool_trainer.learning.targets import output_numbers
from mlptool_trainer.model.clusters import MOST_INPUTS, Clusters, nearest_distances
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Classification, Rejecting
from mlptool_trainer.wording import counted

MOST_CLUSTERS = 4  # of a class: measuring so many takes no longer than the usual network's first layer
DRIFT = 0.2  # of an input's deviation within its class: no cluster is narrower, since sensors drift
FINEST = 1 / 256  # of an input's range: nor is it narrower than this, which the board's integers can still resolve
FINEST_WHOLE = 0.5  # of a unit, for whole numbers: a count that is off by one is no anomaly
ANOMALY_FALSE_ALARMS, UNKNOWN_FALSE_ALARMS = 0.01, 0.03  # a needless alarm costs more than a needless "unknown"
FEWEST_CHECKED = 5  # samples, to set a threshold by
FENCE = 6  # interquartile ranges above the upper quartile, for an outlier: twice Tukey's, as real tails are heavy
MOST_NAMED = 3  # stretches of outliers
INK_WEIGHTS = 0.75, 1.3  # of a redrawn copy: other pens are thinner or thicker
SHARPNESS = 8.0  # half way to the threshold, the last label then has a probability of 2%
FARTHEST = 4.0  # thresholds; a classifier's scores have little room to spare


def with_rejection(model: Model, table: Dataset, settings: Settings, say: Callable[[str], None]) -> Model:
    """`table` holds the inputs that the model's network learned from."""
    model = _with_unknown_last(model)
    task, last = model.task, model.layers[-1]
    assert isinstance(task, Classification) and last.sum_range
    labels = task.labels[task.labels.astype(str) != Rejecting.last_label]
    table = with_redrawn_copies(table.take(table.y.astype(str) != Rejecting.last_label), settings.seed)
    classes = output_numbers(labels, table.y)
    if len(missing := np.delete(labels, classes)):
        raise MlptoolError(f"to reject, it needs samples of every class, and there are none of {missing[0]}")
    sample_of = table.made_from[1] if table.made_from else np.arange(len(classes))
    is_usual = ~np.isin(sample_of, outliers(model.front_end, table, classes, settings.seed, say))
    clusters = fitted_clusters(model, table.take(is_usual), classes[is_usual], settings)
    span = float(np.ptp(last.activation(np.array(last.sum_range)) * model.output_scale.max())) or 1.0
    clusters = replace(clusters, sharpness=min(SHARPNESS, span / 2))
    return replace(model, task=Rejecting.of(task), clusters=clusters)


def with_redrawn_copies(table: Dataset, seed: int) -> Dataset:
    """Drawings are joined by copies as another hand might make them, or every new writer would be unknown."""
    form, random = table.sample_format, np.random.default_rng(seed)
    if not (form.ink and form.image_shape):
        return table
    distort, copies = Augmenter(form.image_shape, table.x, True, random), np.empty_like(table.x)
    order = random.permutation(len(copies))
    for rows in (order[block] for block in row_blocks(*copies.shape)):
        weights = random.uniform(*INK_WEIGHTS, (len(rows), 1))
        copies[rows] = np.minimum(np.rint(distort(table.x[rows]) * weights), distort.high)
    return replace(table.turned_into([table.x, copies]), sample_format=form)


def outliers(
    front_end: FrontEnd | None, table: Dataset, classes: Array, seed: int, say: Callable[[str], None]
) -> Array:
    """The numbers of the samples that lie far beyond all others, as after a knock, and would set the threshold."""
    limits.check("to measure distances", table.x.shape[1], MOST_INPUTS, "inputs")
    distances = _ClusterFinder(front_end, table, classes, MOST_CLUSTERS, seed).unlearned_distances()
    roots = np.sqrt(distances)  # which lie more evenly
    lower, upper = np.nanquantile(roots, [0.25, 0.75])
    samples, sample_of = table.made_from or (table, np.arange(len(classes)))
    found = sample_of[_is_recorded(table) & (roots > upper + FENCE * max(upper - lower, 1))]
    if not len(found) or not np.isin(classes, classes[~np.isin(sample_of, found)]).all():
        return np.empty(0, np.intp)
    starts = found[changes(found - np.arange(len(found)))]
    more = f"; and {len(starts) - MOST_NAMED:,} more" if len(starts) > MOST_NAMED else ""
    places = "; ".join(str(samples.place(row) or f"sample {row + 1:,}") for row in starts[:MOST_NAMED]) + more
    say(f"{counted(len(found), 'sample')} unlike all others had no part in the threshold: {places}.")
    return np.asarray(found)


def fitted_clusters(model: Model, table: Dataset, classes: Array, settings: Settings) -> Clusters:
    """The threshold comes from samples that the clusters had not learned."""
    silent = silent_inputs(model, settings.seed)
    finder = _ClusterFinder(model.front_end, table, classes, MOST_CLUSTERS - (silent is not None), settings.seed)
    distances, is_recorded = finder.unlearned_distances(), _is_recorded(table)
    rate = settings.false_alarms or (UNKNOWN_FALSE_ALARMS if settings.reject else ANOMALY_FALSE_ALARMS)
    is_checked = ~np.isnan(distances)
    # Of n samples and a new one, each is as likely as any other to be the farthest.
    beyond = max(math.floor(rate * (is_checked.sum() + 1)), 1)
    threshold = max(float(np.sort(distances[is_checked])[-beyond]), 1.0)
    false_alarms = max(rate, 1 / (np.count_nonzero(is_checked & is_recorded) + 1))
    clusters = Clusters(*finder.find(np.arange(len(classes))), threshold, float(false_alarms), SHARPNESS, FARTHEST)
    if silent is None:
        return clusters
    outputs = model.network.outputs(silent) if model.layers else np.zeros((len(silent), 1))
    taken_for = outputs[:, : classes.max() + 1].argmax(axis=1)
    # Without the variations, some of which are hardly more than hiss.
    return with_silence(clusters, silent, taken_for, table.x[is_recorded], classes[is_recorded])


def _is_recorded(table: Dataset) -> Array:
    """The other rows are variations."""
    rows = np.arange(len(table.y))
    return np.isin(rows, np.unique(table.made_from[1], return_index=True)[1] if table.made_from else rows)


def _with_unknown_last(model: Model) -> Model:
    """A class that was recorded under the name `unknown` shares the last output with the distance."""
    task, last = model.task, model.layers[-1]
    assert isinstance(task, Classification)
    order = np.argsort(task.labels.astype(str) == Rejecting.last_label, kind="stable")
    steps = None if last.steps is None else last.steps[order]
    last = replace(last, weights=last.weights[:, order], bias=last.bias[order], steps=steps)
    return replace(model, layers=(*model.layers[:-1], last), task=replace(task, labels=task.labels[order]))


class _ClusterFinder:
    def __init__(self, front_end: FrontEnd | None, table: Dataset, classes: Array, most: int, seed: int) -> None:
        self._table, self._x, self._classes, self._seed = table, table.x, classes, seed
        columns = FeatureStatistics.of(table.x, 1)
        reach = np.where(columns.high > columns.low, columns.high - columns.low, np.maximum(np.abs(columns.low), 1))
        finish = front_end and front_end.stage.finish
        units = np.maximum(finish.gains >> GAIN_BITS, 1) if isinstance(finish, StandardiseStage) else columns.whole
        self._is_whole, self._finest = columns.whole, np.maximum(FINEST * reach, FINEST_WHOLE * units)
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

    def unlearned_distances(self) -> Array:
        """Of each row from the clusters of the other half of the recordings; NaN where there are none."""
        distances = np.full(len(self._x), np.nan)
        for learned, checked in halves(self._table, self._seed):
            clusters = self.find(learned)
            for rows in (checked[block] for block in row_blocks(len(checked), self._x.shape[1])):
                distances[rows] = nearest_distances(self._x[rows], self._classes[rows], *clusters)
        if np.count_nonzero(~np.isnan(distances) & _is_recorded(self._table)) < FEWEST_CHECKED:
            raise MlptoolError("there are too few different samples to set a threshold on unlearned ones; record more")
        return distances
