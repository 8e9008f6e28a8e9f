"""`--fit` for time-delay layers: the widest that fit, in the finest format that allows them."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mlptool.fit.designs import MARGIN, Design
from mlptool.fit.trials import Trial, TrialRunner
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.split import recording_numbers
from mlptool_trainer.learning.front_ends.candidates import SLIDING
from mlptool_trainer.learning.loop import INTERRUPTED, STOPPED, Watcher
from mlptool_trainer.learning.selection import Score
from mlptool_trainer.learning.settings import TIME_DELAY
from mlptool_trainer.learning.time_delay.recipe import Recipe
from mlptool_trainer.learning.time_delay.training import BATCHES, recipe_for, train_time_delay
from mlptool_trainer.model.float_model import Model

# From the best to the least: a share of the usual widths, and a format.
LADDER = (1, "q15"), (1, "q7"), (0.75, "q7"), (0.5, "q15"), (0.5, "q7"), (0.375, "q7"), (0.25, "q15"), (0.25, "q7")
END = 0.92  # of the time


def fit_time_delay(data: Dataset, options: Mapping[str, Any], runner: TrialRunner) -> tuple[Trial, Model] | None:
    """The trial that was scored, and the model that learned from all samples if there was time. None if none fits."""
    options, rest = {**options, "features": TIME_DELAY}, data.take(runner.rest)
    recipe, timer = recipe_for(rest, options), runner.timer

    def time_is_up() -> bool:
        if runner.progress:
            runner.progress(min(timer.share(), 1.0), "time-delay layers")
        return timer.share() > 1

    def train(samples: Dataset, own: Recipe, design: Design, epochs: int) -> Model:
        model = train_time_delay(
            samples, own, {**options, **design.options(), "epochs": epochs}, Watcher(stop=time_is_up)
        )
        runner.stop_reason = model.stop_reason if model.stop_reason in (INTERRUPTED, STOPPED) else ""
        return model

    for share, number_format in LADDER:
        widths = options.get("hidden") or tuple(max(round(width * share / 4), 1) * 4 for width in recipe.widths)
        design, began = Design(SLIDING, None, widths, options.get("format", number_format)), timer.share()
        probe = train(rest, recipe, design, 1)
        if runner.stop_reason == INTERRUPTED:
            raise KeyboardInterrupt  # there is no model so far
        pace = max(timer.share() - began, 1e-9)
        if runner.budget.allows(runner.budget.cost(probe), MARGIN):
            break
    else:
        return None
    usual, began = options.get("epochs") or math.ceil(recipe.steps / BATCHES), timer.share()
    epochs = int(np.clip((END - began) / pace, 1, usual))
    model = train(rest, recipe, design, epochs)
    checked = data.take(runner.validation)
    score = Score.of(model, model.outputs(checked.x), checked.y, recording_numbers(data)[runner.validation])
    trial = Trial(design, model, runner.budget.cost(model), score, epochs)
    if not runner.stop_reason and 2 * timer.share() - began < END:
        final = train(data, recipe_for(data, options), design, epochs)
        if not runner.stop_reason and runner.budget.allows(runner.budget.cost(final)):
            return trial, final
    return (
        (trial, replace(model, stop_reason=runner.stop_reason or model.stop_reason))
        if runner.budget.allows(trial.cost)
        else None
    )
