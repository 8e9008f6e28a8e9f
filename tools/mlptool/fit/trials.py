"""Training and scoring one design at a time, against the clock."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlptool.fit.budget import Budget, Demands
from mlptool.fit.designs import Design, inputs_for, some_of
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.split import divide, recording_numbers
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.learning.loop import INTERRUPTED, STOPPED, Progress, Watcher
from mlptool_trainer.learning.selection import Score
from mlptool_trainer.learning.training import train_network
from mlptool_trainer.model.float_model import Model

Clock = Callable[[], float]  # in seconds, from any starting point

VALIDATION_SHARE, VALIDATION_SAMPLES = 0.2, 10_000  # whichever is less
PACING_SAMPLES, PACING_EPOCHS = 2000, 3


@dataclass(frozen=True, eq=False)
class Trial:
    design: Design
    model: Model
    cost: Demands
    score: Score  # on the validation samples
    epochs: int

    @property
    def accuracy(self) -> float:
        return self.score.accuracy


@dataclass(frozen=True)
class Pace:
    """How long a design's last run took, in seconds."""

    per_sample: float  # and epoch
    besides: float  # before the first epoch and after the last


class Timer:
    """The search's time, as a share that runs from 0 to 1."""

    def __init__(self, seconds: float, clock: Clock) -> None:
        self.seconds, self.clock, self.began = seconds, clock, clock()

    def share(self) -> float:
        return (self.clock() - self.began) / self.seconds

    def seconds_until(self, share: float) -> float:
        return (share - self.share()) * self.seconds


class TrialRunner:
    def __init__(
        self, data: Dataset, options: Mapping[str, Any], budget: Budget, timer: Timer, progress: Progress | None
    ) -> None:
        self.budget, self.timer, self.progress = budget, timer, progress
        division = divide(data, min(VALIDATION_SHARE, VALIDATION_SAMPLES / len(data.x)), 0)
        self.validation, self.rest = division.held, np.flatnonzero(division.learned)
        if not self.validation.any():
            raise MlptoolError("--fit chooses on samples that it sets aside, and there are too few; leave it out")
        self.inputs = inputs_for(data, options)
        self.stop_reason = ""  # once set, no more runs begin
        self._recordings = recording_numbers(data)[self.validation]
        self._paces: dict[Design, Pace] = {}

    def run(self, design: Design, options: Mapping[str, Any], epochs: int, on_all: bool = False) -> Trial:
        """Trains on the samples that are not for validation, or on all."""
        inputs = self.inputs(design)
        network = self._train(design, inputs.table if on_all else inputs.table_of(self.rest), options, epochs)
        checks, model = inputs.table.take(np.flatnonzero(self.validation)), inputs.model_with(network)
        score = Score.of(network, network.outputs(checks.x), checks.y, self._recordings)
        return Trial(design, model, self.budget.cost(model), score, epochs)

    def affordable_epochs(self, designs: Sequence[Design], options: Mapping[str, Any], samples: int, end: float) -> int:
        """The epochs that each of the designs can have, if all are to be done when the timer shows `end`."""
        for design in designs:
            if design not in self._paces and not self.stop_reason:
                self._train(design, some_of(self.inputs(design).table, PACING_SAMPLES), options, PACING_EPOCHS)
        paces = [self._paces[design] for design in designs if design in self._paces]
        seconds = self.timer.seconds_until(end) - sum(pace.besides for pace in paces)
        inputs = self.inputs(designs[0])
        rows = samples * len(inputs.table.y) / len(inputs.samples.y)  # with their variations
        per_epoch = max(rows * sum(pace.per_sample for pace in paces), 1e-9)  # a coarse clock may not have moved
        return max(int(seconds / per_epoch), 1)

    def _train(self, design: Design, data: Dataset, options: Mapping[str, Any], epochs: int) -> Model:
        times = [self.timer.share()]  # at the start, then after each epoch

        def time_is_up() -> bool:
            times.append(self.timer.share())
            if self.progress:
                self.progress(min(times[-1], 1.0), str(design))
            return times[-1] > 1

        options = self.inputs(design).options({**options, **design.options(), "epochs": epochs})
        model = train_network(data, options, None, Watcher(stop=time_is_up))
        if model.stop_reason in (INTERRUPTED, STOPPED):
            self.stop_reason = model.stop_reason
            return model
        steps = np.diff(times) * self.timer.seconds
        per_epoch = float(np.mean(steps[1:] if len(steps) > 1 else steps))  # the first includes setting up
        whole = (self.timer.share() - times[0]) * self.timer.seconds
        self._paces[design] = Pace(per_epoch / len(data.x), max(whole - per_epoch * len(steps), 0.0))
        return model
