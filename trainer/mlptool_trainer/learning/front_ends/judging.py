"""Trying front ends: a quick network learns from each, and is checked on recordings that it has not learned."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks, spread
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.independence import copies
from mlptool_trainer.data.independence.units import Units
from mlptool_trainer.data.split import folds, recording_numbers
from mlptool_trainer.features.front_end import encoding_for
from mlptool_trainer.features.stage import INT16_RANGE
from mlptool_trainer.features.stages.standardise import StandardiseStage
from mlptool_trainer.learning.calibration import best_temperature, calibrated_accuracy, squared_errors
from mlptool_trainer.learning.front_ends.candidates import Candidate
from mlptool_trainer.learning.front_ends.kind import Branch
from mlptool_trainer.learning.loop import INTERRUPTED, Watcher
from mlptool_trainer.learning.settings import Settings
from mlptool_trainer.learning.single_run import train_once

FOLDS = 4
MOST_SAMPLES, MOST_VALUES = 4000, 4_000_000  # of larger data, an even selection is judged on
FEWEST_PER_CLASS = 20  # in that selection
STEPS, MOST_EPOCHS, PENALTY = 400, 150, 1.0  # of a quick network
OFFSET = 0.5  # of a channel's typical deviation within a window: how far its level is moved for `shifted_loss`
TOLD_APART = 2 / 3  # of the samples of two classes; guessing gets half


@dataclass(frozen=True, eq=False)
class Score:
    candidate: Candidate
    accuracy: float  # R squared for regression
    losses: Array  # each checked sample's squared error
    shifted_loss: float  # their mean, had the sensor's offset moved a little
    confuses: bool  # it cannot tell some two classes apart

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


class Judge:
    def __init__(self, data: Dataset, settings: Settings) -> None:
        self.data = data = _selection(data)
        self.folds = folds(data, FOLDS, settings.seed, whole_recordings=True)
        units = Units(data)
        only_patterns = copies.is_lookup_table(data.x, copies.numbered(units.prints[:, 0]))  # which no sensor gave
        self.has_lone_recording = not (data.regression or only_patterns) and bool(len(units.lone_classes()))
        self._checked = np.concatenate([np.empty(0, np.intp), *(checked for _, checked in self.folds)])
        self.takes = recording_numbers(data)[self._checked]
        self._options: dict[str, Any] = {"seed": settings.seed, "l2": PENALTY, "shared_scale": True, "sparsity": 0.0}
        self._options |= {} if settings.hidden else {"hidden": ()}

        readings = data.readings
        self._codes = encoding_for(readings.reshape(-1, readings.shape[2])).encode(data.x).reshape(readings.shape)
        reach = OFFSET * np.median(self._codes.std(axis=1, dtype=np.float32), axis=0)
        self._offsets = np.random.default_rng(settings.seed).normal(0, reach, (len(readings), 1, len(reach)))
        self._features = cache(self._compute)

    def score(self, candidate: Candidate, watcher: Watcher) -> Score:
        """Ctrl-C during a run is raised again."""
        x, shifted_x = (
            np.hstack([self._features(branch, shifted and branch.shows_level) for branch in candidate.branches])
            for shifted in (False, True)
        )
        features, outputs, shifted_outputs = Dataset(x, self.data.y, self.data.regression), [], []
        for index, (learned, checked) in enumerate(self.folds):
            epochs = min(math.ceil(STEPS / math.ceil(len(learned) / Settings.batch_size)), MOST_EPOCHS)
            part = watcher.part(index / len(self.folds), (index + 1) / len(self.folds))
            model = train_once(features.take(learned), {**self._options, "epochs": epochs}, part, calibrate=False)
            if model.stop_reason == INTERRUPTED:
                raise KeyboardInterrupt
            outputs.append(model.outputs(x[checked]))
            shifted_outputs.append(model.outputs(shifted_x[checked]))

        y, plain, moved = self.data.y[self._checked], np.vstack(outputs), np.vstack(shifted_outputs)
        losses, shifted_losses = (
            squared_errors(model, each, y, best_temperature(model, each, y) or 1.0) for each in (plain, moved)
        )
        confuses = not self.data.regression and _confuses(plain, self.data.class_numbers()[self._checked])
        accuracy = calibrated_accuracy(model, plain, y, best_temperature(model, plain, y) or 1.0)
        return Score(candidate, accuracy, losses, float(shifted_losses.mean()), confuses)

    def _compute(self, branch: Branch, shifted: bool) -> Array:
        """Standardised, as the network will see them."""
        blocks = list(row_blocks(*self.data.x.shape))

        def run(codes: Array) -> Array:
            return branch.stage.run(codes.reshape(len(codes), -1))

        features = np.vstack([run(self._codes[block]) for block in blocks])
        standardise = StandardiseStage.fitted(features)
        if shifted:
            moved = (np.clip(np.rint(self._codes[block] + self._offsets[block]), *INT16_RANGE) for block in blocks)
            features = np.vstack([run(codes.astype(np.int16)) for codes in moved])
        return standardise.run(features)


def _selection(data: Dataset) -> Dataset:
    share = min(MOST_SAMPLES, MOST_VALUES / data.x.shape[1]) / len(data.x)
    if share >= 1:
        return data
    classes = data.class_numbers()
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(np.bincount(classes))[:-1])
    picks = [rows[spread(len(rows), max(round(share * len(rows)), FEWEST_PER_CLASS))] for rows in members]
    return data.take(np.sort(np.concatenate(picks)))


def _confuses(outputs: Array, classes: Array) -> bool:
    present = np.unique(classes)
    # For each two classes, the share of the first one's samples in which its output is the higher.
    wins = np.array([(outputs[classes == own, own, None] > outputs[classes == own]).mean(axis=0) for own in present])
    both_ways = (wins[:, present] + wins[:, present].T) / 2
    return bool((both_ways[np.triu_indices(len(present), 1)] < TOLD_APART).any())
