"""Telling from the numbers whether samples follow each other in time, and whether they drift."""

import numpy as np

from mlptool_trainer.arrays import Array, spread
from mlptool_trainer.data.dataset import Dataset, changes

_MEASURED_ROWS = 2000

# Autocorrelations from one row to the next. Tables of specimens that were collected in batches come between the
# two, so the lower one counts only where something else points to a log too.
_ALIKE = 0.3
_VERY_ALIKE = 0.85
_STANDARD_ERRORS = 3.5  # above no correlation, so that no column among hundreds gets there by chance
_SELDOM = 0.1  # of a column's steps
_DRIFT = 0.2  # the share of a channel's variance that lies among the means of a class's fifths


def follow_each_other(dataset: Dataset, classes: Array) -> bool:
    """Whether a sample is more like the next than their class would explain. A sorted table or a sweep is no log."""
    continues = ~changes(classes) if dataset.recordings is None else ~(changes(classes) | changes(dataset.recordings))
    seconds = np.flatnonzero(continues)
    seconds = seconds[spread(len(seconds), _MEASURED_ROWS)]
    seconds = seconds[(dataset.x[seconds] != dataset.x[seconds - 1]).any(axis=1)]  # copies are no sign of time
    if len(seconds) <= _STANDARD_ERRORS**2:
        return False
    rows = np.column_stack([seconds - 1, seconds]).ravel()
    features = dataset.readings[rows, 0].astype(np.float64)
    values = np.column_stack([features, dataset.y[rows]]) if dataset.regression else features
    rises, falls = (np.mean(sign * values[1::2] > sign * values[::2], axis=0) for sign in (1, -1))
    is_sorted = np.minimum(rises, falls) < _SELDOM * (rises + falls)
    if not dataset.timed and np.any(is_sorted & (rises + falls > _SELDOM)):
        return False

    rest = values - values[0]  # so that a constant column is exactly zero
    rest -= _group_means(rest, classes[rows])
    products = rest[::2] * rest[1::2]
    correlations = products.mean(axis=0) / np.maximum(np.mean(rest**2, axis=0), np.finfo(float).tiny)
    is_certain = products.sum(axis=0) > _STANDARD_ERRORS * np.linalg.norm(products, axis=0)
    width = features.shape[1]
    slow_labels = np.any(correlations[width:] > _VERY_ALIKE) or _labels_come_in_runs(classes)
    least = _ALIKE if dataset.timed or dataset.recordings is not None or slow_labels else _VERY_ALIKE
    return bool(np.any(((correlations > least) & is_certain & (rises > 0) & (falls > 0))[:width]))


def drifts(dataset: Dataset, classes: list[tuple[Array, Array]]) -> bool:
    """Whether a channel's level wanders within these classes, each given as its samples and the fifth that each is in.

    A model could then know a held-out stretch by the level of the one before, without knowing its class at all.
    """
    most = max(_MEASURED_ROWS // dataset.sample_format.window, 50)
    overall = dataset.readings[spread(len(dataset.x), most)].var(axis=(0, 1))
    in_class, among_fifths = np.zeros((2, len(overall)))
    for members, fifths in classes:
        chosen = spread(len(members), most)
        readings = dataset.readings[members[chosen]].astype(np.float64)
        readings -= readings[0, 0].copy()  # so that a constant channel is exactly zero
        variance = _group_means(readings.mean(axis=1), fifths[chosen]).var(axis=0)
        among_fifths += variance / len(classes)
        in_class += variance / np.maximum(readings.var(axis=(0, 1)), np.finfo(float).tiny) / len(classes)
    # Drift does no harm where the classes lie far apart, so its share of all the variance counts too.
    return bool(np.any(in_class * among_fifths > _DRIFT**2 * overall))


def _labels_come_in_runs(classes: Array) -> bool:
    """Classes come back, so the rows are not sorted by them, but they change half as often as shuffled ones."""
    shares = np.bincount(classes) / len(classes)
    return bool(len(shares) < np.count_nonzero(changes(classes)) < len(classes) * (1 - shares @ shares) / 2)


def _group_means(values: Array, groups: Array) -> Array:
    """For each row, the mean of the rows of its group."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(values[np.argsort(groups)], np.cumsum(sizes) - sizes)
    return np.asarray((sums / sizes[:, None])[groups])
