"""A float model with time-delay layers, through the quantizer and onto every kind of board."""

from dataclasses import replace

import numpy as np
import pytest

import mlptool
from mlptool.pages.report_stages import stage_table
from mlptool.pages.report_tables import layer_table
from mlptool_export.emit.folder import load_export
from mlptool_export.program.pooling import PoolingStage
from mlptool_export.quantize.comparison import compare, layer_errors
from mlptool_trainer.data.windows import sliding_windows
from mlptool_trainer.model.clusters import Clusters, nearest_distances
from mlptool_trainer.model.task import Rejecting
from support import streams
from support.feature_models import check_in_micropython, check_on_core, check_under_sanitizers, stage_model
from support.sizes import check_sizes
from support.time_delay import untrained

KINDS = "sound", "motion"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("form", "error"), [("q15", 0.005), ("q7", 0.04), ("q4", 0.5)])
def test_the_integers_follow_the_floats(kind, form, error):
    model, x = untrained(kind)
    fixed = mlptool.quantize(model, form)
    comparison = compare(fixed, x, None)
    assert comparison.worst_error < error * comparison.span and max(layer_errors(fixed, x)) < error
    assert not fixed.saturates(x).any()
    assert len(layer_table(fixed, x, comparison.spans).rows) == 4 and len(stage_table(fixed).rows) == 8


@pytest.mark.parametrize("form", ["q7", "q4"])
def test_weights_that_were_trained_on_a_grid_stay_on_it(form):
    model, x = untrained("motion")

    def on_grid(layer):
        steps = np.abs(layer.weights).max(axis=0) / 7
        return replace(layer, weights=np.rint(layer.weights / steps) * steps, steps=steps)

    sliding = replace(model.time_delay, layers=tuple(map(on_grid, model.time_delay.layers)))
    model = replace(model, time_delay=sliding, layers=tuple(map(on_grid, model.layers)))
    comparison = compare(mlptool.quantize(model, form), x, None)
    assert comparison.worst_error < 0.02 * comparison.span


@pytest.mark.parametrize("names", [("mean",), ("max",), ("max", "mean")])
def test_pooling_stays_within_its_range(names, tmp_path):
    stage = PoolingStage.over(7, 3, names, (-32768, 32767))
    x = np.vstack([np.full((2, 21), [[-32768], [32767]]), np.random.default_rng(0).integers(-999, 999, (6, 21))])
    exact = np.hstack([getattr(x.reshape(-1, 7, 3), name)(axis=1) for name in names])
    np.testing.assert_allclose(stage.run(x), exact, rtol=3e-4, atol=0.5)
    check_under_sanitizers(stage_model(stage), x.astype(np.int16), tmp_path)


@pytest.mark.parametrize(("kind", "form", "core"), [("sound", "q15", "m4"), ("motion", "q7", "avr")])
def test_boards_give_the_same_integers_for_a_window_and_a_stream(kind, form, core, tmp_path):
    model, x = untrained(kind)
    fixed = mlptool.quantize(model, form)
    samples = fixed.encode(x[:2])
    measured = check_on_core(fixed, samples, core, tmp_path / "core")
    check_sizes(measured, fixed, core)
    check_in_micropython(fixed, samples, tmp_path / "samples")
    streams.check_stream_under_sanitizers(fixed, samples.reshape(-1, fixed.stream.channels), tmp_path / "c")


def test_distance_and_lessons_work_on_the_pooled_results(tmp_path):
    model, x = untrained("motion")
    pooled = model.network_inputs(x)
    centres, spreads = (np.tile(each, (3, 1, 1)) for each in (pooled.mean(axis=0), pooled.std(axis=0) + 0.05))
    distances = nearest_distances(pooled, np.zeros(len(x), int), centres, spreads)
    threshold = float(np.median(distances))
    task = Rejecting.of(model.task)
    model = replace(model, task=task, clusters=Clusters(centres, spreads, threshold, 0.5, 4.0, 8.0))
    fixed = mlptool.quantize(model, learn=True)
    samples = fixed.encode(x)
    is_clear = np.abs(distances / threshold - 1) > 0.2  # the distance stage counts in sixteenths of a deviation
    np.testing.assert_array_equal((fixed.run(samples).argmax(axis=1) == 3)[is_clear], distances[is_clear] > threshold)
    check_under_sanitizers(fixed, samples, tmp_path)

    lessons, sample = mlptool.Lessons(fixed), samples[fixed.run(samples).argmax(axis=1) == 0][0]
    for _ in range(10):
        lessons.learn(sample, "off")
    assert lessons.run(sample).argmax() == 2


def test_a_lesson_leaves_unlike_samples_alone_since_pooled_results_are_centred(tmp_path):
    model, x = untrained("motion")
    model.save(tmp_path / "model.npz")
    mlptool.export(mlptool.quantize(mlptool.load(tmp_path / "model.npz"), learn=True), tmp_path / "build")
    fixed = load_export(tmp_path / "build").fixed
    lessons, samples = mlptool.Lessons(fixed), fixed.encode(x)
    lessons.learn(samples[fixed.run(samples)[:, 2].argmin()], "off")
    changes = lessons.run(samples)[:, 2].astype(int) - fixed.run(samples)[:, 2]
    assert abs(changes.mean()) < 0.02 * changes.max()


def test_a_stream_saturates_where_its_windows_do():
    model, x = untrained("motion")
    first, *others = model.time_delay.layers
    narrow = replace(first, sum_range=tuple(end / 20 for end in first.sum_range))
    fixed = mlptool.quantize(replace(model, time_delay=replace(model.time_delay, layers=(narrow, *others))))
    readings = x.reshape(-1, 3).copy()
    readings[100] = 1e6
    expected = fixed.saturates(sliding_windows(readings, 64, 8))
    assert 16 < expected.sum() < len(expected) / 2
    np.testing.assert_array_equal(fixed.stream_saturates(readings), expected)
