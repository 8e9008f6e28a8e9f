"""Telling from the numbers whether samples follow each other in time, and whether they drift."""

from itertools import pairwise

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks, spread
from mlptool_trainer.data.dataset import Dataset, changes

_MEASURED_VALUES = 400_000  # a measure looks at about this many, however large the data is
_MEASURED_ROWS = 4000
_FEWEST_ROWS = 200

# Correlations of a column from one row to the next. Tables of specimens that were collected in batches come
# between the two, so the lower one counts only where something else points to a log too.
_ALIKE = 0.3
_VERY_ALIKE = 0.85
_STANDARD_ERRORS = 3.5  # above no correlation, so that no column among hundreds gets there by chance
_SORTING_EXPLAINS = 0.95  # of a column's variance: the column then only repeats what the rows are sorted by
_MOST_SORT_KEYS = 16

_DRIFT = 0.2  # the share of a channel's variance that lies among the means of a class's fifths


def follow_each_other(dataset: Dataset, classes: Array) -> bool:
    """Whether a sample is more like the next than their class, and any sorting of the rows, would explain."""
    continues = ~changes(classes) if dataset.recordings is None else ~(changes(classes) | changes(dataset.recordings))
    seconds = np.flatnonzero(continues)
    seconds = seconds[spread(len(seconds), _rows_to_measure(dataset.readings.shape[2]))]
    parts = (seconds[block] for block in row_blocks(len(seconds), dataset.x.shape[1]))
    seconds = np.concatenate([seconds[:0], *(rows[_differ(dataset.x, rows)] for rows in parts)])
    if len(seconds) <= _STANDARD_ERRORS**2:
        return False
    rows = np.column_stack([seconds - 1, seconds]).ravel()
    values = dataset.readings[rows, 0].astype(np.float64)
    sortable = np.column_stack([values, dataset.y[rows]]) if dataset.regression else values
    keys = _sort_keys(sortable, changes(classes[rows]))
    rest = _unexplained(values, classes[rows], keys)

    products = rest[::2] * rest[1::2]
    slow_labels = _targets_change_slowly(dataset.y[rows]) if dataset.regression else _labels_come_in_runs(classes)
    is_recorded = dataset.recordings is not None or slow_labels
    least = _ALIKE if dataset.timed or (is_recorded and not keys.size) else _VERY_ALIKE
    if not keys.size and labels_cut_a_drift(dataset, classes):
        least = 0
    is_strong = products.mean(axis=0) > least * np.mean(rest**2, axis=0)
    is_certain = products.sum(axis=0) > _STANDARD_ERRORS * np.linalg.norm(products, axis=0)
    return bool(np.any(is_strong & is_certain))


def _differ(x: Array, rows: Array) -> Array:
    """From the row before, since copies are no sign of time."""
    return np.asarray((x[rows] != x[rows - 1]).any(axis=1))


def drifts(dataset: Dataset, classes: list[tuple[Array, Array]]) -> bool:
    """Whether a channel's level wanders within these classes, each given as its samples and the fifth that each is in.

    A model could then know a held-out stretch by the level of the one before, without knowing its class at all.
    """
    most = _rows_to_measure(dataset.x.shape[1])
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


def labels_cut_a_drift(dataset: Dataset, classes: Array) -> bool:
    """Whether each class is one run of a table, and the readings go on from one run into the next without a step.

    Classes that really differ do so from their first rows on. Here, the tenths of two runs that meet lie less than
    half as far apart as the whole runs do."""
    starts = np.flatnonzero(changes(classes))
    if dataset.recordings is not None or dataset.sample_format.window > 1 or not 1 < len(starts) == classes.max() + 1:
        return False
    most = _rows_to_measure(dataset.x.shape[1])
    runs = [run[spread(len(run), most)] - dataset.x[0].astype(np.float64) for run in np.split(dataset.x, starts[1:])]
    gaps = np.diff([run.mean(axis=0) for run in runs], axis=0)
    steps = [b[: len(b) // 10 + 1].mean(axis=0) - a[-1 - len(a) // 10 :].mean(axis=0) for a, b in pairwise(runs)]
    variances = np.vstack(runs).var(axis=0)
    weights = gaps / np.where(variances, variances, 1)
    return bool(np.sum(weights * gaps) > max(2 * np.sum(weights * steps), _DRIFT * len(gaps)))


def _rows_to_measure(width: int) -> int:
    return min(max(_MEASURED_VALUES // width, _FEWEST_ROWS), _MEASURED_ROWS)


def _labels_come_in_runs(classes: Array) -> bool:
    """Classes come back, so the rows are not sorted by them, but they change half as often as shuffled ones."""
    shares = np.bincount(classes) / len(classes)
    return bool(len(shares) < np.count_nonzero(changes(classes)) < len(classes) * (1 - shares @ shares) / 2)


def _targets_change_slowly(pairs: Array) -> bool:
    pairs = pairs - pairs.mean(axis=0)
    return bool(np.any(np.mean(pairs[::2] * pairs[1::2], axis=0) > _VERY_ALIKE * pairs.var(axis=0)))


def _sort_keys(values: Array, starts_anew: Array) -> Array:
    """The columns that the rows are sorted by. A later key starts anew wherever an earlier one changes."""
    steps, tied = np.sign(np.diff(values, axis=0)), ~starts_anew[1:]
    is_key = np.zeros(values.shape[1], bool)
    while (found := (steps[tied] > 0).any(axis=0) != (steps[tied] < 0).any(axis=0)).any():
        is_key |= found
        tied &= ~steps[:, found].any(axis=1)
    return values[:, is_key][:, :_MOST_SORT_KEYS]


def _unexplained(values: Array, classes: Array, keys: Array) -> Array:
    """What is left of each column without its class's mean, and without the cubic in the keys that fits it best.

    Merely looking for a sorted column would not do: a log may have one too, such as a temperature that rises."""
    values = values - values[0]  # so that a constant column is exactly zero
    rest = values - _group_means(values, classes)
    if keys.size:
        keys = (keys - keys.mean(axis=0)) / np.ptp(keys, axis=0)
        terms = np.hstack([keys, keys**2, keys**3])
        terms -= _group_means(terms, classes)
        in_class = rest.var(axis=0)
        rest -= terms @ np.linalg.lstsq(terms, rest)[0]
        rest *= rest.var(axis=0) > (1 - _SORTING_EXPLAINS) * in_class
    is_rounding = np.abs(rest).max(axis=0) < 1e-9 * np.abs(values).max(axis=0)
    return np.asarray(rest * ~is_rounding)


def _group_means(values: Array, groups: Array) -> Array:
    """For each row, the mean of the rows of its group."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(values[np.argsort(groups)], np.cumsum(sizes) - sizes)
    return np.asarray((sums / sizes[:, None])[groups])
