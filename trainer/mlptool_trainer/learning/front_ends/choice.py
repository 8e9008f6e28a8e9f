"""Which features a new model gets: the usual ones, unless a quick network does really better on others."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from mlptool_trainer.arrays import Array, row_blocks, spread
from mlptool_trainer.data.dataset import Dataset
from mlptool_trainer.data.independence import copies
from mlptool_trainer.data.independence.units import Units
from mlptool_trainer.features.front_end import encoding_for
from mlptool_trainer.features.stage import INT16_RANGE
from mlptool_trainer.features.stages.standardise import StandardiseStage
from mlptool_trainer.learning.front_ends.candidates import Candidate, candidates
from mlptool_trainer.learning.front_ends.kind import Branch
from mlptool_trainer.learning.loop import Watcher
from mlptool_trainer.learning.selection import CrossValidation, Score, select
from mlptool_trainer.learning.settings import RAW, Settings

MOST_SAMPLES, MOST_VALUES = 4000, 4_000_000  # of larger data, an even selection is judged on
FEWEST_PER_CLASS = 20  # in that selection
STEPS, MOST_EPOCHS = 400, 150  # of a quick network
OFFSET = 0.5  # of a channel's typical deviation within a window: how far a checked window's level is moved
LEVEL_PRICE = 0.01  # of loss, or half a point of accuracy: recordings of one day share an offset
TOLD_APART = 2 / 3  # of the samples of two classes; guessing gets half

_LONE = "The readings' level is left out: a class has one recording, which a sensor's offset would give away."
_NEEDED = "Only the readings' level tells some classes apart. Record each again, to be sure that it is no mere offset."


@dataclass(frozen=True)
class Choice:
    candidate: Candidate
    account: str = ""  # for the user: what it was compared with
    others: tuple[Candidate, ...] = ()  # that a budget may fall back on, the most accurate first
    interrupted: bool = False


def choose_front_end(data: Dataset, settings: Settings, watcher: Watcher) -> Choice:
    """After Ctrl-C, it chooses among those that were tried by then."""
    open_to = sorted(candidates(data, settings), key=lambda each: each.shows_level)
    if len(open_to) == 1:
        return Choice(open_to[0])
    trials = _Trials(_selection(data), settings)
    scores = trials.validation.score_each(open_to, trials.score, watcher.part(0, 1, "choosing features"))
    blind = [scores[each] for each in scores if not each.shows_level]
    # A class's only recording has an offset of its own, and no trial can show whether the next one will share it.
    is_doubtful = trials.has_lone_recording and open_to[0].shows_level != open_to[-1].shows_level
    if is_doubtful and not (blind and trials.confuses(min(blind, key=lambda score: score.loss))):
        open_to = [each for each in open_to if not each.shows_level]
        scores = {each: score for each, score in scores.items() if each in open_to}
    if scores:
        chosen = select(scores, lambda each: (each is not open_to[0], each.shows_level))
        account = _compared(chosen, scores, data.regression)
    else:  # raw readings lose nothing
        chosen = next((each for each in open_to if each.names == RAW), open_to[0])
        account = "" if trials.validation.folds else "There are too few samples to compare features."
    if is_doubtful:
        account = f"{account} {_NEEDED if chosen.shows_level else _LONE}".lstrip()
    others = (each for each in open_to if each is not chosen and each.shows_level <= chosen.shows_level)
    ranked = sorted(others, key=lambda each: scores[each].loss if each in scores else math.inf)
    return Choice(chosen, account, tuple(ranked), trials.validation.interrupted)


class _Trials:
    """The checked windows are moved up or down, as a sensor's offset may be tomorrow. So the level must gain much."""

    def __init__(self, data: Dataset, settings: Settings) -> None:
        self.data, self.validation = data, CrossValidation(data)
        units = Units(data)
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
        self._codes = encoding_for(data.readings).encode(data.x).reshape(data.readings.shape)
        reach = OFFSET * np.median(self._codes.std(axis=1, dtype=np.float32), axis=0) * (not data.regression)
        self._offsets = np.random.default_rng(settings.seed).normal(0, reach, (len(data.x), 1, len(reach)))
        self._features = cache(self._compute)

    def score(self, candidate: Candidate, watcher: Watcher) -> Score:
        x, moved = map(np.hstack, zip(*map(self._features, candidate.branches), strict=True))
        score = self.validation.score(Dataset(x, self.data.y, self.data.regression), self._options, watcher, moved)
        return replace(score, losses=score.losses + LEVEL_PRICE * (candidate.shows_level and not self.data.regression))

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
