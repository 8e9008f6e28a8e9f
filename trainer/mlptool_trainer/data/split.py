"""Holding samples out without leakage: a share of each class, with no copy or neighbour among the learned ones."""

from dataclasses import dataclass, replace

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.independence import copies
from mlptool_trainer.data.independence.units import SCORED_SHARE, Units
from mlptool_trainer.wording import Detail, counted

SPLIT_SEED = 0  # not --seed: every run on the same data must hold out the same samples
FEWEST_TO_SPLIT = 4  # samples of a class; of recordings, two are enough, since each holds many samples

_LOOKUP_TABLE = "The table lists the few different rows that there are, so all of them are learned."
_TOO_FEW_GROUPS = "A class has only one group, so no whole group is left for the score. A new one is a harder test."
_TOO_FEW_RECORDINGS = (
    "No part can be held out fairly: a class has only one recording, whose readings drift or repeat. "
    "Record each class again, or give --test."
)


@dataclass(frozen=True)
class Division:
    """Two masks over the samples. Those that would give held-out ones away are in neither."""

    learned: Array
    held: Array
    notes: tuple[str, ...] = ()
    from_learned_recordings: int = 0  # held samples whose recordings are in part learned

    @classmethod
    def learning_all(cls, dataset: Dataset, *notes: str) -> "Division":
        return cls(np.ones(len(dataset.y), bool), np.zeros(len(dataset.y), bool), notes)


def split(dataset: Dataset, share: float, seed: int) -> tuple[Dataset, Dataset | None]:
    """The part to learn from, and the held-out part, which is None if none can be had."""
    division = divide(dataset, share, seed)
    return (dataset.take(division.learned), dataset.take(division.held)) if division.held.any() else (dataset, None)


def divide(dataset: Dataset, share: float, seed: int) -> Division:
    if share <= 0 or not len(dataset.y):
        return Division.learning_all(dataset)
    samples, rows = _raw_samples(dataset)
    units = Units(samples)
    if units.is_lookup_table:
        return Division.learning_all(dataset, _LOOKUP_TABLE)
    held = _choose(units.ranks(_fine_enough(units, share, seed), seed), units.classes, share, FEWEST_TO_SPLIT)
    division = _described(samples, units, *_kept_apart(units, held))
    return replace(division, learned=division.learned[rows], held=division.held[rows])


def divide_again(dataset: Dataset, share: float, seed: int, learned: Array, held: Array, new: Array) -> Division:
    """For a model that has `learned` some of the samples and was scored on the `held` ones; all three are masks.

    These stay where they were. Of the `new` samples, those in a unit of their own are divided like any others, and
    those that lengthen a held-out recording join it.
    """
    if share <= 0 or new.all():
        return divide(dataset, share, seed)
    units = Units(dataset)
    if units.is_lookup_table:
        return Division.learning_all(dataset, _LOOKUP_TABLE)
    unseen = new & ~np.isin(units.whole, units.whole[learned])
    in_held_unit = np.isin(units.whole, units.whole[held])
    joining = unseen & in_held_unit
    if (free := unseen & ~joining).any():
        joining[free] = _choose(units.ranks(units.whole, seed)[free], units.classes[free], share, FEWEST_TO_SPLIT)
    # Reordering may have put learned samples next to held ones. Within a held unit, they are only chance copies.
    held = (held & ~units.beside(learned & ~in_held_unit)) | (joining & ~units.beside(learned))
    to_learn, held = _kept_apart(units, held)
    return _described(dataset, units, to_learn | learned, held)


def folds(dataset: Dataset, count: int, seed: int) -> list[tuple[Array, Array]]:
    """For cross-validation: the rows to learn from and the rows to check on, in up to `count` pairs.

    No row is checked twice. Rows that lie too close to the checked ones are in neither part of a pair. Every pair
    learns every class, so data with little to spare gives fewer pairs, or none. These scores only rank candidates, so
    the single recording of a signal is cut even if it drifts.
    """
    samples, rows = _raw_samples(dataset)
    units = Units(samples)
    if units.is_lookup_table:
        return []
    if dataset.made_from or dataset.sample_format.window > 1:
        numbers = units.cut(units.lone_classes(), 1 / count, despite_drift=True)
    else:
        numbers = _fine_enough(units, 1 / count, seed)
    ranks, left, parts = units.ranks(numbers, seed), np.ones(len(samples.y), bool), []
    for folds_left in range(count, 0, -1):
        parts.append(chosen := left.copy())
        if folds_left > 1 and left.any():
            chosen[left] = _choose(ranks[left], units.classes[left], 1 / folds_left, fewest=2)
        left &= ~chosen
    return _pairs(units, parts, rows)


def halves(dataset: Dataset, seed: int) -> list[tuple[Array, Array]]:
    """Two folds, like those of `folds`: the earlier and the later recordings of each class.

    Sensors drift, so this is a harder test than recordings at random, and more like what a model will meet."""
    samples, rows = _raw_samples(dataset)
    units = Units(samples)
    if units.are_single_samples:
        return folds(dataset, 2, seed)
    numbers = units.cut(units.lone_classes(), 1 / 2, despite_drift=True)
    is_later = np.zeros(len(numbers), bool)
    for members in (units.classes == label for label in np.unique(units.classes)):
        is_later[members] = numbers[members] >= max(np.median(numbers[members]), numbers[members].min() + 1)
    return _pairs(units, [~is_later, is_later], rows)


def recording_numbers(dataset: Dataset) -> Array:
    """Samples that a model gets right or wrong together, as the windows of one recording, share a number.

    Where a class has only one recording, its samples are all that there is to go by, so each stands alone."""
    samples, rows = _raw_samples(dataset)
    units = Units(samples)
    is_lone = np.isin(units.classes, units.lone_classes())
    return np.asarray(copies.numbered(np.where(is_lone, len(is_lone) + np.arange(len(is_lone)), units.whole))[rows])


def _raw_samples(dataset: Dataset) -> tuple[Dataset, Array]:
    """The samples that its rows of features were made from, and each row's place among them."""
    rows = np.arange(len(dataset.y))
    while dataset.made_from:
        samples, sources = dataset.made_from
        used, places = np.unique(sources, return_inverse=True)
        dataset, rows = samples if len(used) == len(samples.y) else samples.take(used), places[rows]
    return dataset, rows


def _pairs(units: Units, parts: list[Array], rows: Array) -> list[tuple[Array, Array]]:
    """The rows to learn from and to check on, for each mask of samples that leaves something to check."""
    masks = (_kept_apart(units, part) for part in parts)
    return [(np.flatnonzero(learn[rows]), np.flatnonzero(check[rows])) for learn, check in masks if check.any()]


def _fine_enough(units: Units, share: float, seed: int) -> Array:
    """Each sample's unit. Only a class that can spare no whole one is cut."""
    if units.are_single_samples:
        return units.whole
    held = _choose(units.ranks(units.whole, seed), units.classes, share, FEWEST_TO_SPLIT)
    reached = np.bincount(units.classes, held) / np.bincount(units.classes)
    return units.cut(np.flatnonzero((reached == 0) | (reached == 1)), share)


def _choose(units: Array, classes: Array, share: float, fewest: int) -> Array:
    """A mask of whole units, lowest first, with about `share` of each class of at least `fewest` samples."""
    held, decided = np.zeros((2, units.max() + 1), bool)
    by_class = np.split(units[np.argsort(classes, kind="stable")], np.cumsum(np.bincount(classes))[:-1])
    # A unit may hold several classes, so those that cannot spare theirs choose first, and then the rarest.
    for members in sorted(filter(len, by_class), key=lambda members: (members.min() < members.max(), len(members))):
        own, sizes = np.unique(members, return_counts=True)
        if len(members) >= fewest:
            free = ~decided[own]
            held[own[free]] = _filled(sizes[free], int(sizes[held[own]].sum()), len(members), share)
        decided[own] = True
    return np.asarray(held[units])


def _filled(sizes: Array, held: int, total: int, share: float) -> Array:
    """Takes each unit in turn that still fits into the share, and then the smallest other if that comes closer."""
    wanted, taken = share * total, np.zeros(len(sizes), bool)
    while len(fitting := np.flatnonzero(~taken & (sizes <= wanted - held))):
        fitting = fitting[np.cumsum(sizes[fitting]) <= wanted - held]
        taken[fitting] = True
        held += int(sizes[fitting].sum())
    if not taken.all():
        smallest = np.argmin(np.where(taken, total + 1, sizes))
        more = held + int(sizes[smallest])
        is_closer = more * held < wanted**2  # by ratio, so that any unit is better than none
        taken[smallest] = is_closer and more <= total * (1 + share) / 2  # but not most of what there is to learn
    return taken


def _kept_apart(units: Units, held: Array) -> tuple[Array, Array]:
    """What may be learned beside the held samples, and which of those are then still unknown to the model."""
    learned = units.apart_from(held)
    lost = np.bincount(units.classes, learned) == 0
    if lost.any():
        held = held & ~np.isin(units.whole, units.whole[lost[units.classes]])
        learned = ~units.beside(held)
    if not units.are_single_samples or units.prints.shape[1] > 1:  # or else copies are on one side already
        held = held.copy()
        held[held] = ~copies.is_among(units.prints[held], copies.collected(units.prints[learned]))
    return learned, held


def _described(dataset: Dataset, units: Units, learned: Array, held: Array) -> Division:
    is_scored = np.bincount(units.classes, held) > 0
    if np.mean(is_scored[units.classes]) <= SCORED_SHARE:
        has_one_recording = not is_scored[units.lone_classes()].all()
        return Division.learning_all(dataset, *[_TOO_FEW_RECORDINGS] * (units.in_time_order and has_one_recording))
    notes = []
    if dataset.subjects is not None and not units.are_subjects and len(np.unique(dataset.subjects)) < len(held):
        notes.append(_TOO_FEW_GROUPS)
    beside_learned = held & np.isin(units.recordings, units.recordings[learned]) & (not units.are_single_samples)
    if not units.are_single_samples and not beside_learned.any():
        count, kind = len(np.unique(units.recordings[held])), "groups" if units.are_subjects else "recordings"
        notes.append(Detail(f"Held out {count:,} of {units.recordings.max() + 1:,} {kind}, each of them whole."))
    if unused := int(np.count_nonzero(~learned & ~held)):
        notes.append(
            Detail(f"Left out {counted(unused, 'sample')} with a copy or a neighbour on the other side of the split.")
        )
    if not is_scored.all():
        notes.append(f"The score leaves out {counted(int(np.sum(~is_scored)), 'class')} with too little to spare.")
    return Division(learned, held, tuple(notes), int(beside_learned.sum()))
