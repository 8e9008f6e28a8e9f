"""Knowing a sample again by a short digest of its numbers.

Held-out files store these digests, so the way in which they are computed is part of that format. It is plain
arithmetic modulo 2**64, because a hash function called for each of millions of rows would take seconds.
"""

import math

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks
from mlptool_trainer.data.dataset import Dataset, changes

_ODD = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio: its bits have no pattern, and being odd it has an inverse
_TELLING_VALUES = 16  # fewer readings than this may agree by chance
_LOOKUP_ROWS = 128
_LOOKUP_LEVELS = 16


def digests(x: Array) -> Array:
    """64 bits for each row. Equal numbers give equal digests, whatever their type."""
    weights = scrambled(np.arange(1, x.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    sums = np.empty(len(x), np.uint64)
    for block in row_blocks(*x.shape):
        bits = np.add(x[block], 0.0, dtype=np.float64, order="C").view(np.uint64)  # adding 0 turns -0 into 0
        bits ^= bits >> np.uint64(32)  # a round number differs from the next only in its top bits
        sums[block] = np.einsum("ij,j->i", bits, weights)
    return scrambled(sums)


def fingerprints(dataset: Dataset) -> Array:
    """A row for each sample: its digest, and for a window also that of each half window within it.

    So two windows that share half their rows share a fingerprint, wherever they were cut from their recording.
    Sound goes without: it would take thousands for each sample, and all windows of a file stay together anyway.
    """
    whole, (count, window, channels) = digests(dataset.x)[:, None], dataset.readings.shape
    length = max(window // 2, math.ceil(_TELLING_VALUES / channels))
    if length >= window or dataset.sample_format.is_sound or dataset.sample_format.is_drawing:
        return whole
    rows = digests(dataset.x.reshape(-1, channels)).reshape(count, window)
    # A rolling hash: weigh row i by _ODD**i, and divide each stretch's sum by the weight of its first row.
    halves = _moving_sums(rows * _powers(_ODD, window), length) * _powers(pow(_ODD, -1, 1 << 64), window - length + 1)
    at_rest = _moving_sums(rows[:, 1:] != rows[:, :-1], length - 1) == 0  # any two recordings may have that in common
    return np.hstack([whole, np.where(at_rest, whole, halves)])


def collected(*prints: Array) -> Array:
    """All the distinct fingerprints, sorted for `is_among`."""
    values = np.sort(np.concatenate([part.ravel() for part in prints]))
    return values[changes(values)] if len(values) else values


def is_among(prints: Array, collection: Array) -> Array:
    """For each row of fingerprints, whether the collection has any of them."""
    if not len(collection):
        return np.zeros(len(prints), bool)
    return np.asarray((collection.take(np.searchsorted(collection, prints), mode="clip") == prints).any(axis=1))


def numbered(values: Array) -> Array:
    """Equal values get the same number, counted from 0 in the order in which they first appear."""
    if changes(np.sort(values)).all():
        return np.arange(len(values))
    order = np.argsort(values)
    is_new = changes(values[order])
    first_places = np.minimum.reduceat(order, np.flatnonzero(is_new))
    is_first = np.zeros(len(values), bool)
    is_first[first_places] = True
    numbers = np.empty(len(values), np.intp)
    numbers[order] = (np.cumsum(is_first) - 1)[first_places][np.cumsum(is_new) - 1]
    return numbers


def is_lookup_table(x: Array, copy_numbers: Array) -> bool:
    """Whether the rows list the few inputs that there can be, as those of a truth table do."""
    distinct = int(copy_numbers.max()) + 1
    if distinct > _LOOKUP_ROWS:
        return False
    rows = np.sort(x[np.unique(copy_numbers, return_index=True)[1]], axis=0)
    levels = (1 + np.count_nonzero(rows[1:] != rows[:-1], axis=0)).tolist()
    return max(levels) <= _LOOKUP_LEVELS and (len(x) >= 2 * distinct or math.prod(levels) == distinct)


def scrambled(values: Array) -> Array:
    for _ in range(2):
        values = values * np.uint64(_ODD)
        values ^= values >> np.uint64(32)
    return values


def _powers(base: int, count: int) -> Array:
    return np.cumprod(np.full(count, base, np.uint64))


def _moving_sums(values: Array, length: int) -> Array:
    totals = np.pad(np.cumsum(values, axis=1, dtype=np.uint64), ((0, 0), (1, 0)))
    return np.asarray(totals[:, length:] - totals[:, :-length])
