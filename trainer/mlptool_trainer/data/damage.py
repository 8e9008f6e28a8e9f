"""Training files that are silent, clipped, or present under two labels. They are only named."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset, Place
from mlptool_trainer.data.independence.copies import digests
from mlptool_trainer.data.recording import Recording

MISLABELLED = "mislabelled"
_FAINT = 1 / 100  # of the swing of a class's median file
_NEAR_PEAK = 0.03  # of a file's swing
_CLIPPED = 0.03  # of the readings near a peak, if that is also several times the share in the class's median file
_SEVERAL = 5


class DamagedFile(NamedTuple):
    file: Path
    reason: str  # "silent", "clipped" or "two labels"


@dataclass(frozen=True, kw_only=True)
class Doubt(Place):
    """A file, or a place in one, that the user should look at again."""

    reason: str  # MISLABELLED, or that of a DamagedFile
    label: str | None
    likely: str | None = None  # the label that it seems to have


def damaged_files(dataset: Dataset) -> list[DamagedFile]:
    if dataset.provenance is None or len(set(dataset.provenance.files)) < 2 or dataset.regression:
        return []
    by_label = defaultdict(list)
    for source in dataset.provenance.sources:
        if isinstance(source, Recording) and len(labels := {str(span.label) for span in source.spans}) == 1:
            by_label[labels.pop()].append(source)
    found = [
        damage
        for label, recordings in by_label.items()
        if label not in dataset.sample_format.background  # which may well be silent
        for damage in _silent_or_clipped(recordings)
    ]
    return list(dict.fromkeys([*found, *_under_two_labels(dataset)]))


def _silent_or_clipped(recordings: list[Recording]) -> Iterator[DamagedFile]:
    """Both are judged beside the other files of the class, since a tone is often near its peak."""
    swings, shares = map(np.array, zip(*(_swing_and_peak_share(each) for each in recordings), strict=True))
    usual_swing, most_share = np.median(swings, axis=0), np.maximum(_CLIPPED, _SEVERAL * np.median(shares, axis=0))
    is_silent = (swings <= _FAINT * usual_swing).all(axis=1) & (swings.any() or recordings[0].is_sound)
    is_clipped = ((shares > most_share) & (swings >= usual_swing)).any(axis=1)
    for place in np.flatnonzero(is_silent | is_clipped):
        yield DamagedFile(recordings[place].path, "silent" if is_silent[place] else "clipped")


def _swing_and_peak_share(recording: Recording) -> tuple[Array, Array]:
    """A sensor stops dead at its limit, but resampling ripples the flat top of a sound."""
    readings = recording.readings
    low, high = readings.min(axis=0).astype(float), readings.max(axis=0).astype(float)
    near = _NEAR_PEAK * (high - low) * recording.is_sound
    shares = np.minimum(np.mean(readings <= low + near, axis=0), np.mean(readings >= high - near, axis=0))
    return high - low, 2 * shares * (high > low)


def _under_two_labels(dataset: Dataset) -> Iterator[DamagedFile]:
    assert dataset.provenance
    origin, by_contents = dataset.provenance, defaultdict(list)
    sums = np.zeros(len(origin.sources), np.uint64)
    np.add.at(sums, origin.numbers, digests(dataset.x))
    files = origin.files
    for number, first in zip(*np.unique(origin.numbers, return_index=True), strict=True):
        source = origin.sources[number]
        by_contents[source.digest if isinstance(source, Recording) else sums[number]].append(
            (files[number], dataset.y[first])
        )
    for copies in by_contents.values():
        if len({label for _, label in copies}) > 1:
            yield from (DamagedFile(file, "two labels") for file, _ in copies)
