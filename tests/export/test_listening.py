"""`model_listen` gives the host's events in C and in MicroPython, however the readings are cut into blocks."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mlptool
from mlptool_export.emit.c_text import constant_names
from mlptool_export.emit.folder import load_export
from mlptool_trainer.model.events import Debouncer, EventRule
from support.feature_models import run_under_sanitizers
from support.micropython_runs import on_unix
from support.time_delay import listening, untrained

# Blocks have 1, 2, 3... readings, up to a step. Both give each event's label, and the readings before and after it.
IN_C = """
#include <stdio.h>
#include "model.h"
int main(void) {
    model_stream_t stream;
    model_input_t block[MODEL_STEP * MODEL_CHANNELS];
    model_start(&stream);
    model_set_sensitivity(&stream, %d);
    int32_t taken = 0, count = 0;
    while ((count = (int32_t)fread(block, MODEL_CHANNELS * sizeof *block, count %% MODEL_STEP + 1, stdin))) {
        const int32_t event[] = {model_listen(&stream, block, count), taken, taken + count};
        if (event[0] >= 0) fwrite(event, sizeof event, 1, stdout);
        taken += count;
    }
    return MODEL_LABEL_LIGHTS_ON != 1 || sizeof stream > %d;
}
"""
IN_MICROPYTHON = """
import micropython, model
def listen(stream, block):
    micropython.heap_lock()
    event = stream.listen(block)
    micropython.heap_unlock()
    return event
stream, numbers, events, taken, count = model.start(), %s, [], 0, 0
stream.set_sensitivity(%d)
while taken * model.CHANNELS < len(numbers):
    count = count %% model.STEP + 1
    block = part = numbers[taken * model.CHANNELS : (taken + count) * model.CHANNELS]
    if count %% 2:  # the stream's own arrays take another way than lists
        block = stream.block(len(part) // model.CHANNELS)
        for k, value in enumerate(part):
            block[k] = value
    event = listen(stream, block)
    events += [[event, taken, taken + count]] * (event >= 0)
    taken += count
print(events)
"""


def check_events(found, expected):
    assert len(found) == len(expected) > 2
    for (label, before, after), (at, true) in zip(found, expected, strict=True):
        assert label == true and before < at <= after


@pytest.mark.parametrize(
    ("kind", "rule", "sensitivity"),
    [
        ("sound", EventRule((0,), 0.05, 2, 3), 100),
        ("gaps", EventRule((0,), 0.05, 1, 1), 100),
        ("motion", EventRule((0,), 0.3, 1, 0), 30),
        ("motion", EventRule((), 0.1, 3, 5), 100),
        ("motion", EventRule((0, 2), 0.0, 2, 1), 140),
    ],
)
def test_c_reports_the_hosts_events(kind, rule, sensitivity, tmp_path):
    fixed, readings = listening(kind, rule)
    main = IN_C % (sensitivity, fixed.stream.state_bytes)
    found = np.frombuffer(run_under_sanitizers(fixed, tmp_path, main, readings.tobytes()), "<i4").reshape(-1, 3)
    check_events(found.tolist(), fixed.events(readings, sensitivity))


@pytest.mark.parametrize(
    ("kind", "rule"), [("motion", EventRule((0,), 0.2, 2, 3)), ("gaps", EventRule((0,), 0.05, 1, 1))]
)
def test_micropython_reports_the_hosts_events(kind, rule, tmp_path):
    fixed, readings = listening(kind, rule)
    mlptool.export(fixed, tmp_path / "board", target="micropython", core="portable")
    found = on_unix(tmp_path / "board", IN_MICROPYTHON % (readings.ravel().tolist(), 120), heap="16M")
    check_events(found, fixed.events(readings, 120))


def test_micropython_hands_its_own_blocks_whole_to_compiled_code(tmp_path):
    """The Unix port runs no Thumb code, so the viper path stands in for it."""
    fixed, readings = listening("motion", EventRule((0,), 0.2, 2, 3))
    mlptool.export(fixed, tmp_path / "board", target="micropython", core="portable")
    script = f"""
import model
inner, stream, numbers, events = model.start(), model.start(), {readings.ravel().tolist()}, []
def run(block, state):
    return inner.take(block[: 3 * stream.memory[0]], True)
stream.in_c, stream.memory, stream.run, stream.take = True, [0], run, None
block = stream.block(4)
for first in range(0, len(numbers), 12):
    for k in range(12):
        block[k] = numbers[first + k]
    event = stream.listen(block)
    events += [[event, first // 3, first // 3 + 4]] * (event >= 0)
print(events)
"""
    check_events(on_unix(tmp_path / "board", script, heap="16M"), fixed.events(readings))


def test_the_integer_threshold_is_the_float_one():
    fixed, readings = listening("motion", EventRule((0,), 0.3, 2, 1))
    in_floats = fixed.detector.rule.detect(fixed.decode(fixed.run_stream(readings)), 0.3)
    assert fixed.events(readings) == [(64 + 8 * answer, label) for answer, label in in_floats]
    assert len(fixed.events(readings, 0)) < len(in_floats) < len(fixed.events(readings, 200))


def test_a_rule_goes_on_where_it_stopped():
    rule, scores, earlier = EventRule((0,), 0.2, 2, 2), np.random.default_rng(0).normal(size=(300, 3)), Debouncer()
    parts = ((first, rule.detect(scores[first : first + 7], 0.2, earlier)) for first in range(0, 300, 7))
    assert [(first + at, label) for first, found in parts for at, label in found] == rule.detect(scores, 0.2) != []


def test_another_rule_outdates_an_export_but_not_its_lessons():
    model, _ = untrained("motion")
    model.save("model.npz")
    mlptool.export(before := mlptool.quantize(model, learn=True), "build")
    changed = replace(model, events=EventRule((0,), 2.0, 2, 3))
    changed.save("model.npz")
    assert load_export("build").is_outdated
    assert mlptool.quantize(changed, learn=True).fingerprint == before.fingerprint


def test_labels_become_plain_constants():
    labels = ["lights on", "Café!", "-1", "1", "on", "On", "on 4", "开", "*/"]
    names = ["LIGHTS_ON", "CAFE", "MINUS_1", "1", "ON_4_4", "ON_5", "ON_4", "U5F00", "UNNAMED"]
    assert constant_names(labels) == names


@given(st.lists(st.text(max_size=4) | st.text("a_ 01", max_size=4)))
def test_no_two_labels_share_a_constant(labels):
    names = constant_names(labels)
    assert len(set(names)) == len(labels) and all(name.isascii() and f"A{name}".isidentifier() for name in names)
