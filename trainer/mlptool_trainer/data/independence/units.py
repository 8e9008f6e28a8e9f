"""The units of a data set: the samples that must stay on one side of a split.

A unit is a subject, a recording, or a sample with its copies. Only for a class that has a single recording is it a
run of that label in the recording, or a stretch of its only run.
"""

import math

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset, changes
from mlptool_trainer.data.independence import copies, time_order
from mlptool_trainer.data.recording import Recording

_FEWEST_STRETCHES, _MOST_STRETCHES = 5, 25  # in a log whose label changes often
_CLAIMING_SHARE = 1 / 3  # if this share of a row's copies is held out, none of them is learned
SCORED_SHARE = 2 / 3  # of the samples: the scored classes must have more than this, or there is no score
_MARGIN = 0.005  # of a log's length: the rows beside a held-out stretch that are not learned


class Units:
    """What a split must know about one data set. Units are numbered from 0, in the order of their first samples."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self.classes = dataset.class_numbers()
        self.prints = copies.fingerprints(dataset)
        self._copy_numbers = copies.numbered(self.prints[:, 0])
        self.are_subjects = has_subjects_to_spare(dataset)
        has_several_recordings = (
            dataset.recordings is not None and changes(dataset.recordings).sum() > self.classes.max() + 1
        )
        may_be_lookup = not dataset.sample_format.image_shape and not has_several_recordings and not self.are_subjects
        self.is_lookup_table = may_be_lookup and copies.is_lookup_table(dataset.x, self._copy_numbers)
        self._are_alike = not dataset.sample_format.is_drawing and time_order.follow_each_other(dataset, self.classes)
        self._are_windows = dataset.sample_format.window > 1 and (dataset.recordings is not None or self._overlap())
        self.in_time_order = self._are_alike or self._are_windows
        self.are_single_samples = dataset.recordings is None and not self.in_time_order and not self.are_subjects
        # Each sample's subject or recording; and its unit, before any run of a label is cut.
        self.recordings = self._copy_numbers if self.are_single_samples else self._recordings()
        self.whole = self.recordings
        if not (self.are_single_samples or self.are_subjects):
            is_lone = ~_has_several(self.recordings, self.classes)[self.classes]
            self.whole = copies.numbered(np.where(is_lone, len(is_lone) + self._runs(), self.whole))

    def ranks(self, units: Array, seed: int) -> Array:
        """The units, numbered at random; in a folder by a hash of their contents, so a new file moves no other."""
        origin = self._dataset.provenance
        if origin is None or len(set(origin.files)) < 2:
            return np.asarray(np.argsort(np.random.default_rng(seed).permutation(units.max() + 1))[units])
        keys = self.prints[:, 0]
        if origin.extents is not None:  # windows change with the options, and their recordings do not
            own = np.array([each.digest if isinstance(each, Recording) else 0 for each in origin.sources], np.uint64)
            keys = np.where(own[origin.numbers], own[origin.numbers] + origin.extents[:, 1].astype(np.uint64), keys)
        _, firsts, places = np.unique(units, return_index=True, return_inverse=True)
        hashes = copies.scrambled(keys[firsts] + np.uint64(seed))
        return np.asarray(np.argsort(np.argsort(hashes, kind="stable"))[places])

    def lone_classes(self) -> Array:
        """Those that lie in a single recording or run."""
        if self.are_single_samples:
            return np.empty(0, np.intp)
        return np.flatnonzero(~_has_several(self.whole, self.classes))

    def cut(self, labels: Array, share: float, despite_drift: bool = False) -> Array:
        """The units with those of these classes cut small enough to hold out `share`, where that is honest."""
        if not len(labels) or self.are_subjects:
            return self.whole
        units, dataset = self.whole.copy(), self._dataset
        if not self.in_time_order:
            is_cut = np.isin(self.classes, labels)
            return copies.numbered(np.where(is_cut, len(units) + self._copy_numbers, units))
        classes = [np.flatnonzero(self.classes == label) for label in labels]
        fifths = [(members, _stretches(units[members], len(members) / 5)) for members in classes]
        # R squared is measured against the held-out stretch's own mean, so knowing its level earns nothing.
        if despite_drift or dataset.regression or not self._drifts(fifths):
            for members in classes:
                units[members] = units.max() + 1 + _stretches(units[members], min(share, 1 - share) * len(members))
        return copies.numbered(units)

    def apart_from(self, held: Array) -> Array:
        """What may be learned if these samples are held out, as a mask.

        A coarse sensor gives some readings on both sides. Those that are common among the held ones stay there.
        """
        stays_held = np.bincount(self._copy_numbers, held) >= _CLAIMING_SHARE * np.bincount(self._copy_numbers)
        return np.asarray(~self.beside(held) & ~stays_held[self._copy_numbers])

    def beside(self, chosen: Array) -> Array:
        """The chosen samples and their neighbours in time, as a mask."""
        if not self.in_time_order or self.are_subjects or not chosen.any():
            return chosen
        form, origin, recordings = self._dataset.sample_format, self._dataset.provenance, self._dataset.recordings
        times, overlap = np.arange(len(chosen)), math.ceil(form.window / form.step) - 1 if self._are_windows else 0
        if origin and origin.extents is not None and origin.extents[:, 2].all():
            times, overlap, recordings = origin.extents[:, 0], form.window - 1, origin.numbers
        is_first = changes(np.zeros_like(times) if recordings is None else recordings)
        firsts, owners = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        lengths = np.maximum.reduceat(times, firsts) - np.minimum.reduceat(times, firsts) + 1
        reach = overlap + self._are_alike * np.ceil(_MARGIN * lengths).astype(int)[owners]
        times = times + owners * (times.max() + reach.max() + 1)  # so that no recording is near another
        marked = np.sort(times[chosen])
        return np.asarray(np.searchsorted(marked, times + reach, "right") > np.searchsorted(marked, times - reach))

    def _drifts(self, fifths: list[tuple[Array, Array]]) -> bool:
        is_one_drift = self._are_alike and time_order.labels_cut_a_drift(self._dataset, self.classes)
        return is_one_drift or time_order.drifts(self._dataset, fifths)

    def _overlap(self) -> bool:
        """Whether windows that came ready made mostly begin inside the one before."""
        begins_inside = (self.prints[1:, 1:2] == self.prints[:-1, 2:]).any(axis=1) if self.prints.shape[1] > 1 else []
        return bool(2 * np.sum(begins_inside) > len(self.prints))

    def _recordings(self) -> Array:
        if self.are_subjects and self._dataset.subjects is not None:
            return copies.numbered(self._dataset.subjects)
        if self._dataset.recordings is not None:
            return copies.numbered(self._dataset.recordings)
        return np.zeros(len(self.classes), np.intp)

    def _runs(self) -> Array:
        """Of one label in one recording. Where there are many, those that follow each other are joined."""
        is_start = changes(self.classes) | changes(self.recordings)
        starts = np.flatnonzero(is_start)
        rounds = len(starts) // (self.classes.max() + 1)  # how often each label comes
        stretches = int(np.clip(rounds // 2, _FEWEST_STRETCHES, _MOST_STRETCHES))
        is_joined = rounds > _FEWEST_STRETCHES or len(starts) > 2 * _MOST_STRETCHES
        stretch_of_run = starts * stretches // len(is_start) if is_joined else starts
        return np.asarray((np.cumsum(changes(stretch_of_run)) - 1)[np.cumsum(is_start) - 1])


def has_subjects_to_spare(dataset: Dataset) -> bool:
    """Whether whole subjects can be held out. That takes two in most classes; and one for each sample is only an id."""
    if dataset.subjects is None:
        return False
    subjects, classes = copies.numbered(dataset.subjects), dataset.class_numbers()
    return bool(subjects.max() + 1 < len(subjects) and _has_several(subjects, classes)[classes].mean() > SCORED_SHARE)


def _has_several(units: Array, classes: Array) -> Array:
    """For each class, whether its samples lie in more than one unit."""
    any_unit = np.zeros(classes.max() + 1, np.intp)
    any_unit[classes] = units
    return np.bincount(classes, units != any_unit[classes]) > 0


def _stretches(recordings: Array, length: float) -> Array:
    """Numbers the samples by stretch, when each recording is cut into equal ones of about `length`."""
    order = np.argsort(recordings, kind="stable")
    starts = np.flatnonzero(changes(recordings[order]))
    sizes = np.diff(starts, append=len(order))
    pieces = np.clip(np.rint(sizes / max(length, 1)), 1, sizes).astype(int)
    start, size, count, earlier = (np.repeat(v, sizes) for v in (starts, sizes, pieces, np.cumsum(pieces) - pieces))
    stretches = np.empty(len(order), np.intp)
    stretches[order] = earlier + (np.arange(len(order)) - start) * count // size
    return stretches
