"""`recall`, `test` and `bench` on a model that listens."""

from dataclasses import replace

import numpy as np
import pytest

import mlptool
from mlptool.board.capacity import fits
from mlptool_firmware.boards import BOARDS
from mlptool_trainer.model.events import EventRule
from mlptool_trainer.model.sample_format import SampleFormat
from support.random_models import random_model
from support.time_delay import listening

RULE = EventRule((0,), 0.1, 2, 1)


def raw_windows():
    """Its samples travel whole, since its stream is no smaller."""
    model, x = random_model([24, 8, 3], "counts")
    fixed = mlptool.quantize(replace(model, sample_format=SampleFormat(window=8, step=2), events=RULE))
    return fixed, fixed.encode(x[:40]).reshape(-1, 3)


def saved(fixed, readings):
    x = readings.reshape(-1, fixed.sample_length)
    np.savez("samples.npz", x=x, y=np.resize(fixed.task.labels, len(x)))
    fixed.model.save("model.npz")


def test_recall_gives_a_long_logs_events_at_their_rows():
    fixed, readings = listening("motion", RULE)
    fixed.model.save("model.npz")
    np.savetxt("log.csv", readings, "%d", ",")
    result = mlptool.recall("log.csv")
    expected = [(taken, fixed.task.labels[label]) for taken, label in fixed.events(readings)]
    assert [(event["row"], event["label"]) for event in result.events] == expected != []
    assert len(result.results) == len(fixed.run_stream(readings))


@pytest.mark.parametrize("in_parts", [True, False])
def test_a_board_reports_the_hosts_events_and_shows_another_rule(in_parts):
    fixed, readings = listening("motion", RULE) if in_parts else raw_windows()
    assert bool(fixed.part_numbers) == in_parts
    saved(fixed, readings)
    mlptool.export(fixed, "build", core="m0plus")
    mlptool.flash()
    result = mlptool.test("build", "samples.npz", limit=12)
    assert result.failure is None and result.events.same and result.events.on_board == result.events.on_host > 0

    model = replace(fixed.model, events=replace(RULE, rest=2))
    model.save("model.npz")
    mlptool.export(mlptool.quantize(model), "build", core="m0plus")
    result = mlptool.test("build", "samples.npz", limit=2)
    assert result.failure and not result.events.same and result.mismatches == 0


def test_bench_bounds_the_longest_call():
    fixed, readings = listening("motion", RULE)
    saved(fixed, readings)
    mlptool.export(fixed, "build", core="m0plus")
    result = mlptool.bench(data="samples.npz")
    assert result.stream.step_cycles < result.stream.longest_call_cycles < result.worst_cycles / 2
    assert fits(fixed, BOARDS["uno"])
