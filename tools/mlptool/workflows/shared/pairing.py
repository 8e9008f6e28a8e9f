"""Comparing models sample by sample: which samples are fair to all, and whether a difference is more than chance."""

from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np

from mlptool.workflows.shared.results import PathName
from mlptool.workflows.shared.scoring import Samples, learned_among
from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset, Place
from mlptool_trainer.data.held_out import usable_history
from mlptool_trainer.data.independence import copies
from mlptool_trainer.data.reading import read_test_data_as
from mlptool_trainer.data.schema import Schema
from mlptool_trainer.data.split import recording_numbers
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.learning.selection import is_real_gain
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Regression
from mlptool_trainer.wording import counted

STANDARD_ERRORS = 2.0  # more than training asks of its own choices, since this is told to the user as a finding


@dataclass(frozen=True)
class Difference:
    """Between the first model and another. The lists are empty for regression."""

    model: Path
    gained: list[Place]  # the other gets these right, and the first does not
    lost: list[Place]
    better: Path | None  # None if the difference may be chance
    by_file: bool  # they cut other windows, so each file's share of mistakes was compared


def shared_samples(paths: list[Path], models: list[Model], data: PathName | None) -> list[Samples]:
    """Each model's own reading of the part of `data` that none has learned. By default it is the last one's data."""
    if len({isinstance(model.task, Regression) and model.output_count for model in models}) > 1:
        raise MlptoolError("these models do not predict the same kind of thing, so they cannot be compared")
    histories = [usable_history(path, model) for path, model in zip(paths, models, strict=True)]
    if data is None:
        origins = [each.origin.test or each.origin.data for each in histories if each.origin]
        if not (origins and origins[-1].exists()):
            raise MlptoolError(
                "the models' data cannot be found; name the samples to compare on: mlptool evaluate DATA"
            )
        data = origins[-1]
    read = [read_test_data_as(Path(data), Schema.of_model(model), for_training=True) for model in models]
    keys, _ = _keys(read)
    learned = [
        own[learned_among(part, model, history) | copies.is_among(copies.digests(part.x)[:, None], history.neighbours)]
        for own, part, model, history in zip(keys, read, models, histories, strict=True)
    ]
    fair = np.setdiff1d(reduce(np.intersect1d, keys), np.concatenate(learned))
    if not len(fair):
        raise MlptoolError(f"{data} has no samples that are new to all of these models; name others to compare on")
    notes = [
        f"Not all that {path} has learned is on record, so it may have met these samples."
        for path, history in zip(paths, histories, strict=True)
        if not history.is_complete
    ]
    parts = [part.take(np.isin(own, fair)) for own, part in zip(keys, read, strict=True)]
    if left_out := len(read[0].y) - len(parts[0].y):
        notes.append(f"Not scored: {counted(left_out, 'sample')} that one of the models has learned or cannot take.")
    return [replace(Samples.named(part, data), notes=(*part.notes, *notes)) for part in parts]


def difference(first: tuple[Path, Samples, Array], other: tuple[Path, Samples, Array]) -> Difference:
    """Each is a model's file, its samples from `shared_samples`, and its loss on each of them."""
    ours, theirs = first[1].dataset, other[1].dataset
    assert ours and theirs
    keys, by_file = _keys([ours, theirs])
    (_, starts, own), (_, _, others) = (np.unique(each, return_index=True, return_inverse=True) for each in keys)
    before, after = (np.bincount(k, losses) / np.bincount(k) for k, losses in ((own, first[2]), (others, other[2])))
    recordings, one_mistake = recording_numbers(ours)[starts], 0 if ours.regression else 1 / len(starts)
    gains = {other[0]: before - after, first[0]: after - before}
    better = (path for path, each in gains.items() if is_real_gain(each, recordings, one_mistake, STANDARD_ERRORS))

    def places(chosen: Array) -> list[Place]:
        found = [] if ours.regression else map(first[1].place, np.sort(starts[chosen]).tolist())
        return [Place(place.file) if by_file else place for place in found]

    return Difference(other[0], places(after < before), places(after > before), next(better, None), by_file)


def _keys(parts: list[Dataset]) -> tuple[list[Array], bool]:
    """Numbers that are equal for the same sample in several readings of some data; and whether they stand for files.

    Models that cut other windows have no samples in common, but they do have files."""
    numbers: dict[Path, int] = {}
    files, rows = [], []
    for part in parts:
        assert part.provenance
        own = np.array([numbers.setdefault(file, len(numbers)) for file in part.provenance.files], np.int64)
        files.append(own[part.provenance.numbers] << 40)
        rows.append(part.provenance.rows)
    by_file = len({(form.window, form.step, form.rate) for form in (part.sample_format for part in parts)}) > 1
    return files if by_file else [file + row for file, row in zip(files, rows, strict=True)], by_file
