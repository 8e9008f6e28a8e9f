"""Scoring a model as it will be used: listening to a stream, and reporting each event once."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mlptool_export.program.fixed_model import FixedModel
from mlptool_trainer.data.dataset import Place
from mlptool_trainer.data.recording import Recording
from mlptool_trainer.data.sound.clips import padded
from mlptool_trainer.model.events import USUAL_LEAD
from mlptool_trainer.model.task import Classification

USUAL_FALSE_EVENTS = 1.0  # an hour, for sound
THRESHOLDS = np.arange(-10, 30, 0.1)  # at which false events are counted
ENOUGH_EVENTS, TAIL = 15, 0.01  # false ones to reckon from, but at most this share of the answers
LEAD_DEVIATION = 4.5  # by which the background's leads are spread, as measured on wake words


@dataclass(frozen=True, kw_only=True)
class Event(Place):
    label: str


@dataclass(frozen=True)
class EventScore:
    """At one threshold."""

    threshold: float  # by which an event's score must lead
    events: int  # the true ones
    once: int
    twice: int
    missed: list[Event]
    wrong: list[Event]  # reported during or just after a true event, with another label
    false: list[Event]  # reported amid the background
    hours: float | None  # of background; None if the rate is not known

    @property
    def false_per_hour(self) -> float | None:
        return len(self.false) / self.hours if self.hours else None

    @property
    def fewest_per_hour(self) -> float | None:
        """The lowest rate of false events that this background can vouch for."""
        seen = len(self.false)
        return (seen + 3 + 2 * math.sqrt(seen)) / self.hours if self.hours else None  # about Poisson's 95% bound


class Listening:
    """The integer model's answers to some labelled recordings, played one after another in a mixed order."""

    def __init__(self, fixed: FixedModel, recordings: list[Recording]) -> None:
        rule, stream, task, form = fixed.model.event_rule, fixed.stream, fixed.task, fixed.model.sample_format
        assert rule and stream and isinstance(task, Classification)
        self._rule, self._names, self._rate = rule, fixed.model.output_names, form.rate
        self._window, self._step, self._softmax = stream.window, stream.step, task.softmax
        self._slack = stream.window + rule.settle * stream.step  # after its end, an event is still in the window
        self._recordings = [recordings[k] for k in np.random.default_rng(0).permutation(len(recordings))]
        self._spans: list[tuple[int, int, int]] = []  # of the true events: start, stop and output
        pieces, pauses, self._starts, at = [], [], [], 0
        for recording in self._recordings:
            labels = task.expected([span.label for span in recording.spans]).astype(str)
            outputs = [self._names.index(label) if label in self._names else -1 for label in labels]
            spans = [
                (*span[:2], k) for span, k in zip(recording.spans, outputs, strict=True) if k not in rule.background
            ]
            readings, margin = recording.readings, 0
            if form.is_sound and spans:  # a word needs pauses around it
                margin, length = stream.window, len(readings) + 2 * stream.window
                readings = padded(readings[:, 0], form.sound_rate, length)[:, None]
                pauses += [(at, at + margin), (at + length - margin, at + length)]
            for start, stop, output in ((at + margin + a, at + margin + b, k) for a, b, k in spans):
                if self._spans and self._spans[-1][1:] == (start, output):  # a state goes on
                    start = self._spans.pop()[0]
                self._spans.append((start, stop, output))
            pieces.append(fixed.encoding.per_channel(stream.channels).encode(readings))
            self._starts.append(at + margin)
            at += len(readings)
        self._scores = fixed.decode(fixed.run_stream(np.concatenate(pieces)))
        in_event = np.zeros(len(self._scores), bool)
        for start, stop in pauses:  # they are made up, and say nothing of the background
            in_event[self._answer_at(start) : self._answer_at(stop)] = True
        for start, stop, _ in self._spans:
            in_event[self._answer_at(start) : self._answer_at(stop + self._slack)] = True
        self._in_event = in_event
        self.hours = float(np.sum(~in_event) * stream.step / form.rate / 3600) if form.rate else None

    def score(self, threshold: float | None = None) -> EventScore:
        threshold = self._rule.threshold if threshold is None else threshold
        found, wrong, false = np.zeros(len(self._spans), int), list[Event](), list[Event]()
        starts, stops, outputs = np.array(self._spans, int).reshape(-1, 3).T
        for answer, output in self._rule.detect(self._scores, threshold):
            at = self._window + answer * self._step
            is_near = (starts <= at) & (at < stops + self._slack)
            if len(hits := np.flatnonzero(is_near & (outputs == output))):
                found[hits[found[hits].argmin()]] += 1
            elif not (is_near & (outputs < 0)).any():  # where the truth is not known, nothing is wrong
                (wrong if self._in_event[answer] else false).append(self._event(at, output))
        missed = [self._event(starts[k], outputs[k]) for k in np.flatnonzero((found == 0) & (outputs >= 0))]
        events, once, twice = (int(np.sum(each)) for each in (outputs >= 0, found == 1, found > 1))
        return EventScore(round(threshold, 2), events, once, twice, missed, wrong, false, self.hours)

    def threshold_for(self, false_per_hour: float) -> float:
        """Too few false events to count are reckoned from a lower threshold, as the tail of a normal distribution."""
        allowed, answers = false_per_hour * (self.hours or 0), int(np.sum(~self._in_event))
        if not allowed:
            return self._rule.threshold
        # Outputs that go into no softmax are bounded, and so have no such tail.
        counted = max(allowed, min(ENOUGH_EVENTS, TAIL * answers)) if self._softmax else allowed

        def is_high_enough(threshold: float) -> bool:
            return sum(not self._in_event[at] for at, _ in self._rule.detect(self._scores, threshold)) <= counted

        threshold = float(THRESHOLDS[bisect_left(THRESHOLDS.tolist()[:-1], True, key=is_high_enough)])
        if allowed < counted:
            tail = NormalDist(sigma=LEAD_DEVIATION)
            threshold += tail.inv_cdf(counted / answers) - tail.inv_cdf(allowed / answers)
        return round(max(threshold, min(USUAL_LEAD, self._rule.threshold)), 2)

    def _answer_at(self, reading: int) -> int:
        return max(-(-(reading - self._window) // self._step), 0)

    def _event(self, at: int, output: int) -> Event:
        number = max(int(np.searchsorted(self._starts, at, "right")) - 1, 0)
        recording = self._recordings[number]
        reading = int(np.clip(at - self._starts[number], 0, len(recording.readings) - 1))
        row = None if recording.rows is None else int(recording.rows[reading])
        second = (recording.first + reading) / self._rate if row is None and self._rate else None
        return Event(recording.path, row, second, label=self._names[output])


def listening_to(fixed: FixedModel, recordings: list[Recording]) -> Listening | None:
    return Listening(fixed, recordings) if can_listen(fixed, recordings) else None


def can_listen(fixed: FixedModel, recordings: list[Recording]) -> bool:
    """Whether the model reports events, and these recordings make a stream that says something of that."""
    rule, form = fixed.model.event_rule, fixed.model.sample_format
    if not (rule and fixed.stream and recordings):
        return False
    return bool(rule.background) if form.is_sound else max(len(each.readings) for each in recordings) >= 3 * form.window
