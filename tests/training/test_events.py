"""The rule that turns a stream's answers into events."""

from dataclasses import replace

import numpy as np
import pytest

import mlptool
from mlptool_trainer.model.events import EventRule, background_outputs
from support.time_delay import untrained


def events(answers, **rule):
    """A letter is a sure answer, a capital an unsure one, and a dot or a comma is background."""
    scores = [np.eye(4)[".,ab".index(each.lower())] * (1 if each.isupper() else 9) for each in answers]
    found = EventRule((0, 1), 0, **{"settle": 2, "rest": 0} | rule).detect(np.array(scores), 5)
    return " ".join(f"{'.,ab'[label]}{answer}" for answer, label in found)


@pytest.mark.parametrize(
    ("answers", "rule", "wanted"),
    [
        ("..aaaaa..", {}, "a3"),
        ("aa.aaAAaaBBaa", {}, "a1"),  # a flicker is not the end of an event
        ("aa.,aa", {}, "a1 a5"),
        ("baaab.AAA", {}, "a2"),
        ("aabbaa", {}, "a1 b3 a5"),
        ("aabbb..bb", {"rest": 3}, "a1 b8"),
        ("aabbbb", {"rest": 3}, "a1 b5"),
        ("a.a", {"settle": 1}, "a0 a2"),
    ],
)
def test_each_event_is_reported_once(answers, rule, wanted):
    assert events(answers, **rule) == wanted


def test_usual_names_are_background():
    assert background_outputs(["yes", "_background_noise_", "Idle", "no", "noisy", "unknown"]) == (1, 2, 5)


@pytest.mark.parametrize("kind", ["sound", "motion"])
def test_a_file_keeps_time_delay_layers_and_the_rule(kind, tmp_path):
    model, x = untrained(kind)
    model = replace(model, events=EventRule((0,), 2.5, 3, 4))
    model.save(tmp_path / "model.npz")
    loaded = mlptool.load(tmp_path / "model.npz")
    assert loaded.is_same_as(model) and loaded.event_rule == model.events
    assert np.array_equal(loaded.outputs(x), model.outputs(x)) and len(set(model.predict(x))) == 3
