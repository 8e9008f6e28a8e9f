"""Less work for the same scores: what is removed, the order of the neurons, and how the weights lie in flash."""

import re
from dataclasses import replace

import numpy as np
import pytest
from debian_gcc import gcc

import mlptool
from mlptool.emulation.measure import link, measure
from mlptool_export.cores.kernel import Head
from mlptool_export.cores.plan import plan
from mlptool_export.emit.c_source import c_files, write_sources
from mlptool_export.quantize.streamline import streamline
from mlptool_export.toolchain.elf import read_image
from mlptool_export.toolchain.tools import compile_c
from mlptool_trainer.model.zeros import ZeroPattern
from support.feature_models import run_under_sanitizers
from support.kernel_variants import model_of, random_layer
from support.knowing import blobs
from support.random_models import FORMATS, any_model, expected_replies, hard_inputs, random_model

LOOKS = """
#include <stdio.h>
#include "model.h"
int main(void) {
    model_input_t input[MODEL_INPUTS];
    int16_t look[MODEL_LOOK_LENGTH];
    while (fread(input, sizeof input, 1, stdin)) {
        model_look(input, look);
        fwrite(look, sizeof look, 1, stdout);
    }
    return 0;
}
"""


def run_on(core, fixed, inputs, folder, compiler=gcc):
    write_sources(folder, c_files(fixed, "model", core))
    result = measure(core, folder, inputs, fixed.output_count, ["-O2", "-Wall", "-Wextra", "-Werror"], compiler)
    np.testing.assert_array_equal(result.replies, expected_replies(fixed, inputs))
    return result


def sizes(stages):
    return [stages[0].inputs, *(stage.outputs for stage in stages)]


@pytest.mark.parametrize("seed", range(60))
def test_no_score_changes_whatever_is_idle(seed):
    (model, x), random = any_model(seed), np.random.default_rng(seed)
    for layer in model.layers:
        layer.weights[random.random(layer.inputs) < random.choice([0, 0.3, 0.8, 1])] = 0
        layer.weights[:, random.random(layer.outputs) < 0.2] = 0
    fixed = mlptool.quantize(model.measured_on(x), FORMATS[seed % 3])
    inputs, lean = hard_inputs(fixed, x), streamline(fixed.program.operations)
    values = (
        inputs[:, lean.first_input :][:, : lean.stages[0].inputs] if lean.picked is None else inputs[:, lean.picked]
    )
    for stage in lean.stages:
        values = stage.run(values)
    np.testing.assert_array_equal(values, fixed.run(inputs))


def test_only_what_can_be_proved_idle_is_removed():
    model, x = random_model([20, 8, 6, 3], "light")
    first, second, last = model.layers
    first.weights[:, 0], first.bias[0] = 0, 1.5  # a constant
    first.weights[:, 1], first.bias[1] = -np.abs(first.weights[:, 1]), -60  # no byte can make it fire
    first.weights[:, 2], first.bias[2] = 0.5, -8  # no sample does, but a white picture would
    second.bias[:] = 3
    last.weights[5] = 0  # nothing reads this neuron
    second.weights[3, :5] = 0  # and only it reads this one
    first.weights[:5] = first.weights[18:] = 0
    fixed = mlptool.quantize(model.measured_on(x))
    assert not fixed.layers[0].run(x)[:, 2].any()
    lean = streamline(fixed.program.operations)
    assert (sizes(lean.stages), lean.first_input) == ([14, 5, 5, 3], 4)
    assert sizes(fixed.stages) == [20, 8, 6, 3]
    said = re.findall(r"left out.*: (.*)", c_files(fixed, "model")["model.c"].partition("*/")[0])
    assert said == ["0-3, 18-19", "0-1, 3", "5"]


@pytest.mark.parametrize(("core", "kind"), [("m0plus", "real"), ("m4", "light"), ("avr", "counts")])
def test_inputs_without_weights_cost_neither_time_nor_flash(core, kind, tmp_path):
    model, x = random_model([60, 40, 4], kind, "tanh")
    whole = mlptool.quantize(model)
    model.layers[0].weights[np.arange(60) % 3 > 0] = 0
    third = mlptool.quantize(model)
    before, after = (run_on(core, fixed, hard_inputs(fixed, x), tmp_path) for fixed in (whole, third))
    assert after.cycles[:6].mean() < 0.7 * before.cycles[:6].mean()
    assert after.flash_bytes < before.flash_bytes - 2500


def test_partners_are_those_that_are_zero_together():
    random = np.random.default_rng(0)
    twins = random.permutation(301) // 2
    is_zero = (random.random((500, 151)) < 0.5)[:, twins]
    pattern = ZeroPattern.of(is_zero, may_reorder=True)
    assert sorted(pattern.order) == list(range(301))
    pairs = twins[pattern.order[:300]].reshape(-1, 2)
    assert np.mean(pairs[:, 0] == pairs[:, 1]) > 0.95
    assert (np.diff(pattern.shares[pattern.order[:300], 1]) >= 0).all()
    assert ZeroPattern.of(is_zero, may_reorder=False).shares[:, 1].mean() == pytest.approx(0.25, abs=0.02)


def busy_and_idle(shape):
    """A third of its neurons nearly always fire, and a third hardly ever."""
    model, x = random_model(shape, "real")
    for layer in model.layers[:-1]:
        layer.bias[:] += np.resize([4, 0, -4], layer.outputs)
    return model.measured_on(x), x


def test_the_order_survives_the_model_file_and_saves_time(tmp_path):
    model, x = busy_and_idle([10, 96, 100])
    model.save(tmp_path / "model.npz")
    ordered = mlptool.quantize(mlptool.load(tmp_path / "model.npz"), "q7")
    assert ordered.fingerprint == mlptool.quantize(model, "q7").fingerprint
    as_trained = mlptool.quantize(replace(model, layers=tuple(replace(a, zeros=None) for a in model.layers)), "q7")
    inputs = ordered.encode(x[:8])
    np.testing.assert_array_equal(ordered.run(inputs), as_trained.run(inputs))
    assert plan(ordered, "m4").layers[1].kernel.head is Head.BUSIEST
    fast, slow = (run_on("m4", fixed, inputs, tmp_path).cycles.mean() for fixed in (ordered, as_trained))
    assert fast < 0.8 * slow


@pytest.mark.parametrize(("core", "compiler"), [("m4", gcc), ("m4", compile_c), ("m0plus", compile_c)])
def test_the_long_rounds_of_a_large_network_are_exact(core, compiler, tmp_path):
    model, x = busy_and_idle([547, 130, 277])
    fixed = mlptool.quantize(model, "q7")
    run_on(core, fixed, hard_inputs(fixed, x, neurons=1)[[0, 6, 7, 12, -2, -1]], tmp_path, compiler)


@pytest.mark.parametrize("form", ["q15", "q7"])
def test_a_cortex_m4_finds_each_row_of_a_full_tile_on_a_line_of_flash(form, tmp_path):
    fixed = mlptool.quantize(random_model([101, 42, 18])[0], form)
    image = read_image(link("m4", write_sources(tmp_path, c_files(fixed, "model")), tmp_path / "x.elf", compiler=gcc))
    for chosen in plan(fixed, "m4").layers:
        full_tiles = [tile for tile in chosen.packed.tiles if tile.ndim == 2][:-1]
        assert full_tiles and all(tile.shape[1] % 16 == 0 for tile in full_tiles)
        assert all((image.origin + image.contents.index(tile.tobytes())) % 16 == 0 for tile in full_tiles)


@pytest.mark.parametrize("hidden", [(), (12,)])
def test_the_distance_and_the_lessons_still_see_every_input_in_its_place(hidden, tmp_path):
    x, y = blobs(inputs=30)
    model = mlptool.train(x, y, reject=True, hidden=hidden, epochs=5)
    model.layers[0].weights[:8] = model.layers[0].weights[9::2] = model.layers[-1].weights[3] = 0
    fixed = mlptool.quantize(model, learn=True)
    inputs = fixed.encode(np.vstack([x[:5], 2 * x[:5]]))
    assert plan(fixed, "m4").layers[0].job.layer.inputs < 30 or not hidden
    looks = run_under_sanitizers(fixed, tmp_path, LOOKS, inputs.tobytes())
    assert looks == np.hstack(fixed.look(inputs)).astype("<i2").tobytes()


@pytest.mark.parametrize(("core", "outputs"), [("m4", 45), ("m4", 32), ("m0plus", 35)])
def test_the_first_of_many_equal_scores_wins(core, outputs, tmp_path):
    layer = random_layer(outputs, outputs, 16, "signed", "long")
    weights = 16 * np.eye(outputs, dtype=np.int16)
    fixed = model_of(replace(layer, weights=weights, bias=0 * layer.bias, shift=0))
    random = np.random.default_rng(0)
    inputs = np.where(random.random((60, outputs)) < 0.06, random.integers(-1, 2, (60, 1)), -4096).astype(np.int16)
    run_on(core, fixed, inputs, tmp_path)
