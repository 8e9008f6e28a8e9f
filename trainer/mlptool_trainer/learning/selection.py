"""Model selection: cross-validation, and the one rule by which features, settings and `--fit` overrule a default."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.split import SPLIT_SEED, folds, recording_numbers
from mlptool_trainer.learning.calibration import best_temperature, calibrated_accuracy, squared_errors
from mlptool_trainer.learning.loop import INTERRUPTED, STOPPED, Watcher
from mlptool_trainer.model.float_model import Model
from mlptool_trainer.model.task import Regression

FOLDS = 4
STANDARD_ERRORS = 1.5  # a smaller gain may be luck; at 2, small tables lose half a point in the mean

Contender = TypeVar("Contender")


@dataclass(frozen=True, eq=False)
class Score:
    """How a candidate did on samples that it had not learned."""

    outputs: Array
    losses: Array  # each sample's squared error; for classes the Brier score, which is steadier than accuracy
    recordings: Array  # the samples of one recording are right or wrong together, so they count as one
    accuracy: float  # R squared for regression
    temperature: float | None  # the one at which the losses are least; None if the network takes none
    one_mistake: float  # what it adds to the mean loss

    @classmethod
    def of(cls, model: Model, outputs: Array, y: Array, recordings: Array) -> "Score":
        temperature = best_temperature(model, outputs, y)
        losses = squared_errors(model, outputs, y, temperature or 1.0)
        accuracy = calibrated_accuracy(model, outputs, y, temperature or 1.0)
        one_mistake = 0 if isinstance(model.task, Regression) else 1 / len(y)
        return cls(outputs, losses, recordings, accuracy, temperature, one_mistake)

    @property
    def loss(self) -> float:
        return float(self.losses.mean())

    def is_really_better(self, other: "Score") -> bool:
        return is_real_gain(other.losses - self.losses, self.recordings, self.one_mistake)


def is_real_gain(gains: Array, recordings: Array, one_mistake: float, standard_errors: float = STANDARD_ERRORS) -> bool:
    """A paired test, on the same samples. Even beside a perfect score, one mistake is chance."""
    standard_error = np.linalg.norm(np.bincount(recordings, gains - gains.mean())) / len(gains)
    return bool(gains.mean() > standard_errors * standard_error + one_mistake)


def select(scores: Mapping[Contender, Score], preference: Callable[[Contender], Any]) -> Contender:
    """The candidate that `preference` ranks lowest, of those than which none is really better. Ties go by loss."""
    unbeaten = [each for each in scores if not any(rival.is_really_better(scores[each]) for rival in scores.values())]
    return min(unbeaten, key=lambda each: (preference(each), scores[each].loss))


class _TimeIsUp(Exception):
    pass


class CrossValidation:
    def __init__(self, data: Dataset, most_folds: int = FOLDS) -> None:
        """The folds are the same for every seed, so that the seed has little say in the choice."""
        self.folds = folds(data, FOLDS, SPLIT_SEED)[:most_folds]
        self.checked = np.concatenate([np.empty(0, np.intp), *(checked for _, checked in self.folds)])
        self.interrupted = False
        self._y, self._recordings = data.y[self.checked], recording_numbers(data)[self.checked]

    def score(self, learn: Callable[[Array, Watcher], Model], x: Array, watcher: Watcher) -> Score:
        """`learn` trains on some rows of the data. `x` is what its models take for each row."""
        outputs = []
        for index, (learned, checked) in enumerate(self.folds):
            model = learn(learned, watcher.part(index / len(self.folds), (index + 1) / len(self.folds)))
            if model.stop_reason in (INTERRUPTED, STOPPED):
                raise KeyboardInterrupt if model.stop_reason == INTERRUPTED else _TimeIsUp
            outputs.append(model.outputs(x[checked]))
        return Score.of(model, np.vstack(outputs), self._y, self._recordings)

    def score_each(
        self, candidates: Sequence[Contender], score: Callable[[Contender, Watcher], Score], watcher: Watcher
    ) -> dict[Contender, Score]:
        """As far as it comes before Ctrl-C or the end of its time, or until one is too good for any to be better."""
        scores = {}
        try:
            for index, each in enumerate(candidates if self.folds else ()):
                scores[each] = score(each, watcher.part(index / len(candidates), (index + 1) / len(candidates)))
                if scores[each].loss < scores[each].one_mistake:
                    break
        except KeyboardInterrupt:
            self.interrupted = True
        except _TimeIsUp:
            pass
        return scores
