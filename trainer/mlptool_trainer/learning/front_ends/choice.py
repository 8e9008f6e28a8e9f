"""Which features a new model gets: the usual ones, unless a quick network does really better on others."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks, spread
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.independence import copies
from mlptool_trainer.data.independence.units import Units
from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.features.front_end import encoding_for
from mlptool_trainer.features.stage import INT16_RANGE
from mlptool_trainer.features.stages.standardise import StandardiseStage
from mlptool_trainer.learning.axes import sensor_axes, turned
from mlptool_trainer.learning.front_ends.candidates import SLIDING, Candidate, candidates
from mlptool_trainer.learning.front_ends.kind import Branch
from mlptool_trainer.learning.front_ends.sound import has_short_sounds
from mlptool_trainer.learning.loop import Watcher
from mlptool_trainer.learning.selection import CrossValidation, Score, select
from mlptool_trainer.learning.settings import AUTO, GENERAL_OPTIONS, RAW, TIME_DELAY, TIME_DELAY_OPTIONS, Settings
from mlptool_trainer.learning.single_run import train_once
from mlptool_trainer.learning.time_delay.motion import has_events
from mlptool_trainer.learning.time_delay.training import recipe_for, train_time_delay
from mlptool_trainer.model.float_model import Model

MOST_SAMPLES, MOST_VALUES = 4000, 4_000_000  # of larger data, an even selection is judged on
FEWEST_PER_CLASS = 20  # in that selection
STEPS, MOST_EPOCHS = 400, 150  # of a quick network
OFFSET = 0.5  # of a channel's typical deviation within a window: how far a checked window's level is moved
LEVEL_PRICE = 0.01  # of loss, or half a point of accuracy: recordings of one day share an offset
SHORTEST_SLIDING, SLIDING_EPOCHS = 16, 12  # readings in a window, and of a quick run, for time-delay layers
USUAL_TURN, TURN_ALLOWANCE = 30.0, 0.1  # degrees; and the loss that they may cost, about five points of accuracy
TOLD_APART = 2 / 3  # of the samples of two classes; guessing gets half

_LONE = "The readings' level is left out: a class has one recording, which a sensor's offset would give away."
_NEEDED = "Only the readings' level tells some classes apart. Record each again, to be sure that it is no mere offset."


@dataclass(frozen=True)
class Choice:
    candidate: Candidate
    account: str = ""  # for the user: what it was compared with
    others: tuple[Candidate, ...] = ()  # that a budget may fall back on, the most accurate first
    interrupted: bool = False
    turn: float = 0.0  # degrees by which training turns the sensor's axes


def choose_front_end(data: Dataset, options: Mapping[str, Any], watcher: Watcher) -> Choice:
    """After Ctrl-C, it chooses among those that were tried by then."""
    settings = Settings(**options)
    if settings.features == TIME_DELAY:
        return Choice(SLIDING, turn=_turn(data, settings, watcher))
    open_to = sorted(candidates(data, settings), key=lambda each: each.shows_level)
    turn = _turn(data, settings, watcher)
    if settings.features == AUTO and not data.regression and set(options) <= set(TIME_DELAY_OPTIONS):
        form, is_plain = data.sample_format, set(options) <= set(GENERAL_OPTIONS)
        if form.has_words or (has_events(data) and not form.is_sound) or (is_plain and has_short_sounds(data)):
            return Choice(SLIDING, others=tuple(open_to), turn=turn)
        open_to += [SLIDING] * (is_plain and form.window >= SHORTEST_SLIDING and open_to[0].names[0] == "statistics")
    if len(open_to) == 1:
        return Choice(open_to[0], turn=turn)
    trials = _Trials(_selection(data), settings)
    if settings.reject and not trials.are_cut_out:  # what time-delay layers learn shows less of what is unknown
        open_to = [each for each in open_to if each is not SLIDING]
    scores = trials.validation.score_each(open_to, trials.score, watcher.part(0, 1, "choosing features"))
    blind = [scores[each] for each in scores if not each.shows_level]
    # A class's only recording has an offset of its own, and no trial can show whether the next one will share it.
    is_doubtful = trials.has_lone_recording and open_to[0].shows_level != open_to[-1].shows_level
    if is_doubtful and not (blind and trials.confuses(min(blind, key=lambda score: score.loss))):
        open_to = [each for each in open_to if not each.shows_level]
        scores = {each: score for each, score in scores.items() if each in open_to}
    if scores:
        usual = SLIDING if trials.are_cut_out and SLIDING in scores else open_to[0]
        chosen = select(scores, lambda each: (each is not usual, each.shows_level))
        account = _compared(chosen, scores, data.regression)
    else:  # raw readings lose nothing
        chosen = next((each for each in open_to if each.names == RAW), open_to[0])
        account = "" if trials.validation.folds else "There are too few samples to compare features."
    if is_doubtful:
        watcher.say(warning := _NEEDED if chosen.shows_level else _LONE)
        account = f"{account} {warning}".lstrip()
    others = (each for each in open_to if each is not chosen and each.shows_level <= chosen.shows_level)
    ranked = sorted(others, key=lambda each: scores[each].loss if each in scores else math.inf)
    return Choice(chosen, account, tuple(ranked), trials.validation.interrupted, turn)


def _turn(data: Dataset, settings: Settings, watcher: Watcher) -> float:
    """Axes that are named so are turned, unless that loses what tells the classes apart."""
    axes = sensor_axes(data)
    if settings.turn and not axes:
        raise MlptoolError("turn needs windows with a sensor's three axes, in columns named like x, y and z")
    if settings.turn is not None or not (axes and data.sample_format.columns) or data.regression:
        return settings.turn or 0.0
    data, random = _selection(data), np.random.default_rng(settings.seed)
    probe = candidates(data, Settings(features=("statistics",)))[-1]  # which shows all that a turn could blur

    def score(degrees: float, part: Watcher) -> Score:
        trials = _Trials(
            replace(data, x=turned(data.readings, axes, degrees, random).reshape(data.x.shape)), settings, validation
        )
        score = trials.score(probe, part)
        return replace(score, losses=score.losses + TURN_ALLOWANCE * (not degrees))

    validation = CrossValidation(data)
    scores = validation.score_each((USUAL_TURN, 0.0), score, watcher.part(0, 0, "choosing features"))
    if validation.interrupted:
        raise KeyboardInterrupt
    return select(scores, lambda degrees: not degrees) if scores else 0.0


class _Trials:
    """The checked windows are moved up or down, as a sensor's offset may be tomorrow. So the level must gain much."""

    def __init__(self, data: Dataset, settings: Settings, validation: CrossValidation | None = None) -> None:
        self.data, self.validation, self._seed = data, validation or CrossValidation(data), settings.seed
        units = Units(data)
        # Each sample is a recording, such as a gesture. Time-delay layers suit those, and no two share an offset.
        self.are_cut_out = units.are_single_samples
        only_patterns = copies.is_lookup_table(data.x, copies.numbered(units.prints[:, 0]))  # which no sensor gave
        self.has_lone_recording = not (data.regression or only_patterns) and bool(len(units.lone_classes()))
        epochs = min(math.ceil(STEPS / math.ceil(len(data.x) / Settings.batch_size)), MOST_EPOCHS)
        self._options: dict[str, Any] = {
            "seed": settings.seed,
            "epochs": epochs,
            "l2": 1.0,
            "shared_scale": True,
            "sparsity": 0.0,
        }
        self._options |= {} if settings.hidden else {"hidden": ()}
        self._encoding = encoding_for(data.readings)
        self._codes = self._encoding.encode(data.x).reshape(data.readings.shape)
        reach = OFFSET * np.median(self._codes.std(axis=1, dtype=np.float32), axis=0) * (not data.regression)
        self._offsets = np.random.default_rng(settings.seed).normal(0, reach, (len(data.x), 1, len(reach)))
        self._features = cache(self._compute)

    def score(self, candidate: Candidate, watcher: Watcher) -> Score:
        if candidate is SLIDING and self.are_cut_out:
            return self._of_sliding(watcher)
        score = self._of_sliding(watcher) if candidate is SLIDING else self._of_features(candidate, watcher)
        return replace(score, losses=score.losses + LEVEL_PRICE * (candidate.shows_level and not self.data.regression))

    def _of_features(self, candidate: Candidate, watcher: Watcher) -> Score:
        x, moved = map(np.hstack, zip(*map(self._features, candidate.branches), strict=True))
        table = Dataset(x, self.data.y, self.data.regression)
        return self.validation.score(
            lambda rows, part: train_once(table.take(rows), self._options, part, calibrate=False), moved, watcher
        )

    def _of_sliding(self, watcher: Watcher) -> Score:
        def learn(rows: Array, part: Watcher) -> Model:
            data, options = self.data.take(rows), {"seed": self._seed, "epochs": SLIDING_EPOCHS}
            return train_time_delay(data, recipe_for(data, options), options, part)

        offsets = 0 if self.are_cut_out else self._offsets / self._encoding.gain
        return self.validation.score(learn, (self.data.readings + offsets).reshape(self.data.x.shape), watcher)

    def confuses(self, score: Score) -> bool:
        """Whether it cannot tell some two classes apart."""
        classes, outputs = self.data.class_numbers()[self.validation.checked], score.outputs
        present = np.unique(classes)
        # For each two classes, the share of the first one's samples in which its output is the higher.
        wins = np.array([(outputs[classes == k, k, None] > outputs[classes == k]).mean(axis=0) for k in present])
        both_ways = (wins[:, present] + wins[:, present].T) / 2
        return bool((both_ways[np.triu_indices(len(present), 1)] < TOLD_APART).any())

    def _compute(self, branch: Branch) -> tuple[Array, Array]:
        """Standardised, as the network will see them: of the windows as they are, and as they are checked."""

        def run(offsets: Array) -> Array:
            blocks = (self._codes[rows] + offsets[rows] for rows in row_blocks(*self.data.x.shape))
            codes = (np.clip(np.rint(block), *INT16_RANGE).astype(np.int16) for block in blocks)
            return np.vstack([branch.stage.run(block.reshape(len(block), -1)) for block in codes])

        features = run(np.zeros(self._offsets.shape, np.float32))
        standardise = StandardiseStage.fitted(features)
        return standardise.run(features), standardise.run(run(self._offsets) if branch.shows_level else features)


def _selection(data: Dataset) -> Dataset:
    share = min(MOST_SAMPLES, MOST_VALUES / data.x.shape[1]) / len(data.x)
    if share >= 1:
        return data
    classes = data.class_numbers()
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(np.bincount(classes))[:-1])
    picks = [rows[spread(len(rows), max(round(share * len(rows)), FEWEST_PER_CLASS))] for rows in members]
    return data.take(np.sort(np.concatenate(picks)))


def _compared(chosen: Candidate, scores: dict[Candidate, Score], regression: bool) -> str:
    def figure(score: Score) -> str:
        return f"R squared {score.accuracy:.3f}" if regression else f"{score.accuracy:.1%}"

    best = {each.names: scores[each] for each in sorted(scores, key=lambda each: -scores[each].loss)}
    rivals = [f"{','.join(names)} {figure(best[names])}" for names in sorted(best) if names != chosen.names]
    others = f" ({'; '.join(rivals)})" if rivals else ""
    return f"In quick trials, these got {figure(scores[chosen])}{others}."
