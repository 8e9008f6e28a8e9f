"""Estimated sizes and the bound on time hold over odd shapes, both compilers and both levels."""

import re
from dataclasses import replace

import numpy as np
import pytest
from debian_gcc import gcc

import mlptool
from mlptool.emulation.cost import cost
from mlptool.emulation.measure import measure
from mlptool.emulation.sizes import sizes
from mlptool.emulation.worst_case import worst_case
from mlptool_export.cores import CORES, PORTABLE
from mlptool_export.cores.footprint import Footprint, footprint
from mlptool_export.emit.c_source import c_files, write_sources
from mlptool_export.toolchain import tools
from mlptool_export.toolchain.tools import compile_c
from support.kernel_variants import model_of, only, random_layer
from support.random_models import EMULATED, expected_replies, hard_inputs, random_model
from support.sizes import check_sizes

BUILDS = [(gcc, "-O2"), (compile_c, "-Os"), (compile_c, "-O2"), (gcc, "-Os")]
ODD_MODELS = {
    "tiny": ([2, 3, 1], "real", "relu", "identity", "q15"),
    "many outputs": ([2, 100], "real", "relu", "identity", "q7"),
    "few inputs, wide": ([8, 39, 15], "counts", "tanh", "tanh", "q4"),
    "deep and narrow": ([2, 9, 5, 31, 16, 21, 8, 24, 31], "real", "relu", "identity", "q7"),
    "deep and curved": ([8, 7, 21, 8, 2, 21, 21, 1], "light", "sigmoid", "identity", "q15"),
    "ragged tiles": ([127, 39, 23], "pixels", "relu", "relu", "q15"),
    "one bit": ([103, 47, 3], "bits", "clip", "identity", "q15"),
    "long and thin": ([303, 2, 7], "real", "relu", "sigmoid", "q7"),
    "no hidden layer": ([63, 15], "counts", "relu", "identity", "q4"),
}


def adversarial_inputs(fixed, x):
    """With no zeros, and such that clamps cut at either end, or not at all."""
    random, limits, length = np.random.default_rng(0), np.iinfo(fixed.input_dtype), fixed.sample_length
    rows = [
        hard_inputs(fixed, x),
        random.integers(fixed.encoding.low, fixed.encoding.high + 1, (10, length)),
        random.integers(1, 4, (3, length)),
        random.choice([limits.min or 1, limits.max], (6, length)),
    ]
    return np.vstack(rows).astype(fixed.input_dtype)


@pytest.mark.parametrize("core", [*EMULATED, PORTABLE.name])
@pytest.mark.parametrize("name", ODD_MODELS)
def test_no_build_and_no_input_passes_the_bounds(name, core, tmp_path):
    *shape, form = ODD_MODELS[name]
    model, x = random_model(*shape)
    fixed = mlptool.quantize(model, form)
    turn = list(ODD_MODELS).index(name) + [*EMULATED, PORTABLE.name].index(core)
    compiler, level = BUILDS[turn % len(BUILDS)]
    chip = EMULATED[turn % len(EMULATED)] if core == PORTABLE.name else core
    inputs, folder = adversarial_inputs(fixed, x), write_sources(tmp_path, c_files(fixed, "model", core))

    odd = CORES[core].faults_on_odd_addresses
    result = measure(chip, folder, inputs, fixed.output_count, [level], compiler, odd_address=odd)
    np.testing.assert_array_equal(result.replies, expected_replies(fixed, inputs))
    check_sizes(result, fixed, core)
    worst = worst_case(fixed, chip, folder, [level], compiler)
    assert result.cycles.max() <= worst.cycles and result.ram_bytes <= worst.ram_bytes


@pytest.mark.parametrize("core", EMULATED)
def test_the_worst_case_covers_scores_that_keep_rising(core, tmp_path):
    """For small inputs each score beats the one before. The extreme inputs, which are timed, saturate them all."""
    model, x = random_model([2, 60], "real", output="tanh")
    model.layers[0].weights[:] = 30
    model.layers[0].bias[:] = np.linspace(-2, 2, 60)
    fixed = mlptool.quantize(model)
    inputs = fixed.encode(np.full((1, 2), x.mean()))
    assert (np.diff(fixed.run(inputs)) > 0).all()
    folder = write_sources(tmp_path, c_files(fixed, "model", core))
    cycles = measure(core, folder, inputs, 60).cycles.max()
    assert cycles <= worst_case(fixed, core, folder).cycles <= 2 * cycles


@pytest.mark.parametrize(("shift", "low", "high"), [(5, -1000, 3000), (13, -4096, 4095), (3, 0, 16383)])
@pytest.mark.parametrize("core", EMULATED)
def test_the_ways_through_a_clamp_differ_by_no_more_than_is_allowed(core, shift, low, high, tmp_path):
    """All outputs are equal, so they take the same way, and the choice of the class takes the same time."""
    layer, outputs = random_layer(2, 16, 16, "signed", "long"), 16
    weights = np.full_like(layer.weights, min(8 << shift, 32767))
    fixed = model_of(replace(layer, weights=weights, bias=0 * layer.bias, shift=shift, low=low, high=high))
    inputs = np.repeat([[-4096], [-5], [0], [5], [4095]], 2, axis=1).astype(np.int16)
    with only(core, next(kernel for kernel in CORES[core].kernels if kernel.in_assembly)):
        write_sources(tmp_path, c_files(fixed, "model", core))
    cycles = measure(core, tmp_path, inputs, outputs, ["-Os"], gcc).cycles
    assert np.ptp(cycles) <= outputs * CORES[core].allowances.branch


def test_the_estimates_on_an_uno_are_close():
    model, x = random_model([64, 32, 10])
    fixed = mlptool.quantize(model)
    measured, estimate = cost(fixed, "avr", fixed.encode(x[:3])), footprint(fixed, "avr")
    assert abs(estimate.flash - measured.flash_bytes) < 1000 and estimate.ram - measured.ram_bytes < 64
    assert sizes(fixed, "avr") == Footprint(measured.flash_bytes, measured.ram_bytes, True, True)


def test_what_cannot_be_built_or_run_is_estimated(monkeypatch):
    fixed = mlptool.quantize(random_model([9, 4])[0])
    estimate = footprint(fixed, "m4")
    monkeypatch.setattr(tools, "find_spec", lambda name: None)
    assert sizes.__wrapped__(fixed, "m4") == estimate and not estimate.flash_is_built
    monkeypatch.setattr(tools, "find_spec", lambda name: name == "ziglang")
    built = sizes.__wrapped__(fixed, "m4")
    assert built == Footprint(built.flash, estimate.ram, flash_is_built=True) and built.flash < estimate.flash


@pytest.mark.parametrize("core", ["m0plus", "avr"])
def test_bench_measures_the_files_of_a_folder_and_leaves_it_alone(core, tmp_path):
    model, x = random_model([20, 12, 4])
    fixed, other = mlptool.quantize(model), mlptool.quantize(random_model([20, 12, 4], seed=1)[0])
    inputs = fixed.encode(x[:4])
    write_sources(tmp_path, c_files(fixed, "net") | c_files(other, "model") | {"main.c": "#error not ours"})
    fresh = cost(fixed, core, inputs)
    assert cost(fixed, core, inputs, tmp_path, "net") == fresh
    assert cost(fixed, core, inputs, tmp_path, "model").mismatches == 4

    source = tmp_path / "net.c"
    delay = r"for (volatile int k = 0; k < 1000; k++) {}\n\g<0>"
    source.write_text(re.sub(r".*mlp_first_highest\(scores", delay, source.read_text()))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    edited = cost(fixed, core, inputs, tmp_path, "net")
    assert edited.mean_cycles > fresh.mean_cycles + 4000 and edited.worst_cycles > fresh.worst_cycles + 4000
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_bench_takes_a_portable_export_and_reports_a_fault_in_one_line(tmp_path):
    model, x = random_model([20, 12, 4], "real")
    fixed = mlptool.quantize(model)
    write_sources(tmp_path, c_files(fixed, "model", PORTABLE.name))
    result = cost(fixed, "m0plus", fixed.encode(x[:3]), tmp_path)
    assert result.mismatches == 0 and result.mean_cycles < result.worst_cycles
    (tmp_path / "model.c").write_text("int model_predict(void) { return *(volatile int *)0x70000000; }")
    with pytest.raises(mlptool.MlptoolError):
        cost(fixed, "m0plus", fixed.encode(x[:3]), tmp_path)
