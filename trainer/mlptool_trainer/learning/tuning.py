"""Choosing how long to train and how hard to regularise, by cross-validation on the training data.

Noisy or scarce data does best with a short run under an L2 penalty. Clean, plentiful data does best with a long run
and no penalty, and images often with distortion too. Each is tried, and the samples that were left out decide.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.split import folds, recording_numbers
from mlptool_trainer.learning.calibration import takes_temperature
from mlptool_trainer.learning.cross_validation import CLEARLY, CrossValidation, Verdict, standard_error
from mlptool_trainer.learning.defaults import SMOOTHING, long_epochs, short_epochs
from mlptool_trainer.learning.descent import descend
from mlptool_trainer.learning.initial_model import initial_model
from mlptool_trainer.learning.loop import Watcher
from mlptool_trainer.learning.settings import DISTORTIONS, Settings

PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
FIRST_PENALTY = 3.0
# Among few samples, a freer network often wins by luck. So each step to a weaker penalty must lower the loss by as
# much as this many samples contribute to it.
PRICE_OF_FREEDOM = 2
CURVE_DECAY = 0.01  # in the long run: a sharp curve needs larger weights than the usual decay allows
ONE_MISTAKE = 0.5  # the least squared error of a wrong class; with less over all samples, nothing is left to gain

FOLDS = 5
# More samples give a steadier verdict and a larger network a dearer one, so fewer of the folds are run for both.
FOLD_BUDGET = 2000  # folds times samples, for a tiny network
DOUBLE_COST_WEIGHTS = 8000  # a network of this size counts twice against that budget
# So few different samples are a truth table or a set of patterns: each is needed, and none predicts another.
TOO_FEW_LABELS, TOO_FEW_AMOUNTS = 16, 8
FEW_RECORDINGS = 40
USUAL_TRIALS = 7  # for the progress bar


def open_to_tuning(options: Mapping[str, Any]) -> bool:
    """Whoever says when to stop, or to distort the images, gets the one run that they asked for."""
    settings = Settings(**options)
    stops = settings.epochs or settings.validation or settings.target_error or settings.min_change
    return settings.method == "adam" and not stops and settings.augment not in DISTORTIONS


def tune(data: Dataset, options: Mapping[str, Any], watcher: Watcher) -> dict[str, Any]:
    """Values for options that were not given; none if the data is too little to judge by. May raise CutShort."""
    model, settings = initial_model(data, Settings(**options))
    pairs = _affordable_folds(data, model.sizes, settings.seed)
    if not pairs:
        return {}
    validation = CrossValidation(data, pairs)

    def next_trial() -> Watcher:
        done = min(len(validation.verdicts), USUAL_TRIALS - 1)
        return watcher.part(done / USUAL_TRIALS, (done + 1) / USUAL_TRIALS, "choosing settings")

    def under_given(candidate: Mapping[str, Any]) -> dict[str, Any]:
        return {**candidate, **options, "distill": ()}

    def judge(candidate: Mapping[str, Any]) -> Verdict:
        return validation.judge(under_given(candidate), next_trial())

    short_run = {"epochs": short_epochs(settings, len(data.x)), "augment": "none"}
    long_run: dict[str, Any] = {"epochs": long_epochs(settings, len(data.x)), "augment": "none"}
    if settings.loss == "cross-entropy" and takes_temperature(model):
        long_run["smoothing"] = SMOOTHING
    if data.regression:
        long_run["weight_decay"] = CURVE_DECAY

    images = data.sample_format.image_shape is not None
    if settings.shared_scale and not images:  # that the columns are like pixels was only a guess
        shared, separate = (judge({**short_run, "l2": FIRST_PENALTY} | own) for own in ({}, {"shared_scale": False}))
        if separate.beats(shared, CLEARLY):
            short_run["shared_scale"] = long_run["shared_scale"] = False

    first = judge({**short_run, "l2": FIRST_PENALTY})
    flawless = not data.regression and first.losses.sum() < ONE_MISTAKE
    if flawless and not data.sample_format.ink:  # other people's drawings still gain from distortion
        return _new_options(first, options)

    price = 1 + PRICE_OF_FREEDOM / len(first.losses)
    penalty = descend(
        PENALTIES, FIRST_PENALTY, lambda l2: judge({**short_run, "l2": l2}).loss / price ** PENALTIES.index(l2)
    )
    penalised = judge({**short_run, "l2": penalty})
    if images and "augment" not in options:
        # Distortion is slow, so a short run stands in for the long one. It gains more than the others from going on,
        # and drawings, whose exact place means nothing, get the benefit of the doubt.
        distorted = judge({**long_run, "epochs": short_run["epochs"], "augment": "affine"})
        if distorted.beats(penalised, -CLEARLY if data.sample_format.ink else 0):
            return _new_options(distorted, options) | {"epochs": long_run["epochs"]}
    jittered = judge({**short_run, "l2": penalty, "augment": "jitter"})
    best_short = min(penalised, jittered, key=lambda verdict: verdict.loss)
    steps_to_none = PENALTIES.index(penalty) + 1
    winner = validation.duel(best_short, under_given(long_run), price**steps_to_none, next_trial())
    return _new_options(first if _won_by_chance(winner, first, validation) else winner, options)


def _won_by_chance(winner: Verdict, first: Verdict, validation: CrossValidation) -> bool:
    """The features of a few recordings are many rows, but little evidence."""
    if validation.data.made_from is None or (numbers := recording_numbers(validation.data)).max() >= FEW_RECORDINGS:
        return False
    checked = np.concatenate([rows for _, rows in validation.folds])[: len(winner.losses)]
    gains = first.losses[: len(checked)] - winner.losses
    return bool(gains.mean() < CLEARLY * standard_error(gains, numbers[checked]))


def _new_options(verdict: Verdict, given: Mapping[str, Any]) -> dict[str, Any]:
    found = {**verdict.options, "temperature": verdict.temperature}
    return {name: value for name, value in found.items() if name not in given and value not in (None, ())}


def _affordable_folds(data: Dataset, sizes: tuple[int, ...], seed: int) -> list[tuple[Array, Array]]:
    if not _more_different_rows_than(data.x, TOO_FEW_AMOUNTS if data.regression else TOO_FEW_LABELS):
        return []
    weights = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
    affordable = FOLD_BUDGET / (len(data.x) * (1 + weights / DOUBLE_COST_WEIGHTS))
    return folds(data, FOLDS, seed)[: max(round(affordable), 1)]


def _more_different_rows_than(x: Array, count: int) -> bool:
    seen = set()
    for row in x:
        seen.add(row.tobytes())
        if len(seen) > count:
            return True
    return False
