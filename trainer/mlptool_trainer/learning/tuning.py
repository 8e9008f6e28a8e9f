"""Choosing how long to train and how hard to regularise, by cross-validation on the training data.

Most data does well with a short run under a mild L2 penalty. Noisy data needs a stronger one, and clean, plentiful
data a long run with none. Most pictures gain from distortion.
"""

from collections.abc import Mapping
from typing import Any

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.split import recording_numbers
from mlptool_trainer.learning.calibration import takes_temperature
from mlptool_trainer.learning.defaults import SMOOTHING, long_epochs, short_epochs
from mlptool_trainer.learning.initial_model import initial_model
from mlptool_trainer.learning.loop import Watcher
from mlptool_trainer.learning.selection import CrossValidation, Score, select
from mlptool_trainer.learning.settings import DISTORTIONS, Settings
from mlptool_trainer.learning.single_run import train_once

USUAL_PENALTY = 2.0
JITTERED = {"l2": 0.3, "augment": "jitter"}
OTHER_SHORT_RUNS: tuple[dict[str, Any], ...] = {"l2": 0.5}, {"l2": 8.0}, JITTERED, {"augment": "jitter"}
CURVE_DECAY = 0.01  # in the long run: a sharp curve needs larger weights than the usual decay allows
PLENTY = 2000  # independent rows, from which noise serves better than a penalty
ENOUGH_ROWS = 4000  # folds times rows: more rows give a steadier score, so fewer of the folds are run
# So few different samples are a truth table or a set of patterns: each is needed, and none predicts another.
TOO_FEW_LABELS, TOO_FEW_AMOUNTS = 16, 8


def open_to_tuning(options: Mapping[str, Any]) -> bool:
    """Whoever says when to stop, or to distort the images, gets the one run that they asked for."""
    settings = Settings(**options)
    stops = settings.epochs or settings.validation or settings.target_error or settings.min_change
    return settings.method == "adam" and not stops and settings.augment not in DISTORTIONS


def tune(data: Dataset, options: Mapping[str, Any], watcher: Watcher) -> dict[str, Any]:
    """Values for options that were not given; none if the data is too little to judge by. It lets Ctrl-C through."""
    if not _more_different_rows_than(data.x, TOO_FEW_AMOUNTS if data.regression else TOO_FEW_LABELS):
        return {}
    validation = CrossValidation(data, max(round(ENOUGH_ROWS / len(data.x)), 1))
    recipes: list[dict[str, Any]] = []
    for recipe in _recipes(data, options):
        if (unsaid := {name: value for name, value in recipe.items() if name not in options}) not in recipes:
            recipes.append(unsaid)

    def score(number: int, part: Watcher) -> Score:
        tried = {**recipes[number], **options, "distill": ()}
        return validation.score(
            lambda rows, own: train_once(data.take(rows), tried, own, calibrate=False), data.x, part
        )

    scores = validation.score_each(range(len(recipes)), score, watcher.part(0, 1, "choosing settings"))
    if validation.interrupted:
        raise KeyboardInterrupt
    if not scores:
        return {}
    chosen = select(scores, lambda number: number > 0)
    temperature = None if "temperature" in options else scores[chosen].temperature
    return recipes[chosen] | ({"temperature": temperature} if temperature else {})


def _recipes(data: Dataset, options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The default comes first."""
    model, settings = initial_model(data, Settings(**options))
    usual = {"epochs": short_epochs(settings, len(data.x)), "augment": "none", "l2": USUAL_PENALTY}
    long_run: dict[str, Any] = {"epochs": long_epochs(settings, len(data.x)), "augment": "none"}
    if settings.loss == "cross-entropy" and takes_temperature(model):
        long_run["smoothing"] = SMOOTHING
    if data.regression:
        long_run["weight_decay"] = CURVE_DECAY
    if data.sample_format.image_shape:
        return [long_run | {"augment": "affine"}, usual, long_run]
    recipes = [usual, *(usual | other for other in OTHER_SHORT_RUNS), long_run]
    is_plain_table = data.made_from is None and data.sample_format.window == 1
    if settings.l2 == 0 or (is_plain_table and recording_numbers(data).max() >= PLENTY):
        recipes.insert(0, usual | JITTERED)
    if settings.shared_scale:  # that the columns are like pixels was only a guess
        return [*recipes, usual | {"shared_scale": False}]
    return recipes


def _more_different_rows_than(x: Array, count: int) -> bool:
    seen = set()
    for row in x:
        seen.add(row.tobytes())
        if len(seen) > count:
            return True
    return False
