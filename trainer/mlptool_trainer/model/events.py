"""From a stream's scores to events: each word, gesture, state or anomaly once. Boards follow `detect` bit for bit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mlptool_trainer.arrays import Array
from mlptool_trainer.model.sample_format import SampleFormat
from mlptool_trainer.model.task import Anomaly, Classification

NO_EVENT, UNSURE = -1, -2  # what an answer counts as, if not as its label
MOST_ANSWERS = 10_000  # for `settle` and `rest`
USUAL_LEAD = 0.85  # before a softmax: the best answer is 70 to 30 against the next
_BACKGROUND = re.compile(r"background(noise)?|noise|silence|quiet|idle|rest|none|null|nothing|others?|unknown")


@dataclass
class Debouncer:
    """What a rule remembers of a stream."""

    settled: int = NO_EVENT  # the verdict that counted last
    latest: int = NO_EVENT
    agreeing: int = 0  # answers in a row that gave the latest verdict
    resting: int = 0  # answers until there may be another event


@dataclass(frozen=True)
class EventRule:
    """A debouncer. Times are counted in answers of the stream."""

    background: tuple[int, ...]  # the outputs that are no event
    threshold: float  # by which an event's output must lead every other, in the float model's units
    settle: int  # so many answers in a row must agree before they count
    rest: int  # after an event, no other is reported for so long

    @classmethod
    def usual(cls, task: Classification, form: SampleFormat, background: tuple[int, ...] | None = None) -> "EventRule":
        """An event passes, and is reported soon. A state or an anomaly must outlast a window."""
        overlap = min(-(-form.window // form.step), MOST_ANSWERS // 2)
        if isinstance(task, Anomaly):
            return cls((0,), 0.0, overlap + 2, 0)
        background = background_outputs(task.labels) if background is None else background
        threshold = USUAL_LEAD if task.softmax else 0.0
        if form.is_sound or background:
            return cls(background, threshold, 2, overlap // 2)
        return cls(background, threshold, max(overlap, 3), 0)

    def is_sound(self, outputs: int) -> bool:
        in_range = 0 <= self.threshold < np.inf and 1 <= self.settle <= MOST_ANSWERS and 0 <= self.rest <= MOST_ANSWERS
        return in_range and set(self.background) <= set(range(outputs))

    def verdicts(self, scores: Array, threshold: float) -> Array:
        """What each row of scores counts as. `threshold` is in the units of the scores, and may be below zero."""
        is_background, rows = np.isin(np.arange(scores.shape[1]), self.background), np.arange(len(scores))
        events, rivals = np.where(is_background, -np.inf, scores), scores.astype(np.float64)
        label = events.argmax(axis=1)
        rivals[rows, label] = -np.inf
        otherwise = np.where(is_background[scores.argmax(axis=1)], NO_EVENT, UNSURE)
        return np.where(events[rows, label] - rivals.max(axis=1) > threshold, label, otherwise)

    def detect(self, scores: Array, threshold: float, earlier: Debouncer | None = None) -> list[tuple[int, int]]:
        """Each event's answer, and its output. The scores are a whole stream's, or go on from `earlier`."""
        state, events = earlier or Debouncer(), []
        settled, latest, agreeing, resting = state.settled, state.latest, state.agreeing, state.resting
        for answer, verdict in enumerate(self.verdicts(scores, threshold).tolist()):
            latest, agreeing = verdict, min(agreeing + 1, self.settle) if verdict == latest else 1
            is_new = agreeing == self.settle and verdict not in (settled, UNSURE)
            if is_new and (verdict == NO_EVENT or not resting):
                settled = verdict
                if verdict != NO_EVENT:
                    events.append((answer, verdict))
                    resting = self.rest + 1
            resting = max(resting - 1, 0)
        state.settled, state.latest, state.agreeing, state.resting = settled, latest, agreeing, resting
        return events


def background_outputs(labels: Iterable[object]) -> tuple[int, ...]:
    """Those whose labels are usual names for it."""
    names = (re.sub(r"[\W_]", "", str(label)).lower() for label in labels)
    return tuple(output for output, name in enumerate(names) if _BACKGROUND.fullmatch(name))
